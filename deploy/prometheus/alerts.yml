groups:
  - name: metasift
    rules:
      - alert: MetasiftDown
        expr: up{job="metasift"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: MetasiftNotReady
        expr: metasift_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot do its work; GET /readyz says why."

      # The wait gives regimes and retraining time to repair the drop first.
      - alert: MetasiftEfficiencyDropped
        expr: metasift_efficiency_state{state="dropped"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} decides worse than it used to, and has not recovered."

      # A backlog that is shrinking needs nobody.
      - alert: MetasiftLagging
        expr: metasift_lag_records > 10000 and deriv(metasift_lag_records[10m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not catching up with {{ $labels.source }}."

      - alert: MetasiftDeadLetters
        expr: increase(metasift_dead_letters_total[15m]) > 0 and metasift_dead_letters_kept > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has records it could not use; see /v1/dead-letters."

      - alert: MetasiftNoLabels
        expr: >
          sum by (job, instance) (increase(metasift_decisions_total[1d])) > 100
          and on (job, instance) increase(metasift_labels_total[1d]) == 0
          and on (job, instance) metasift_labels_total offset 1d >= 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has had messages but no labels for a day."

      - alert: MetasiftRefusingRequests
        expr: sum by (job, instance) (rate(metasift_http_requests_total{code=~"429|5..",operation!="GET /readyz"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing requests: it is overloaded or failing."
