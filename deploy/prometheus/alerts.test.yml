# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: down for longer than a restart
    interval: 1m
    input_series:
      - series: 'up{job="metasift",instance="a"}'
        values: 1 0 1 1 0x10
    alert_rule_test:
      - {eval_time: 1m, alertname: MetasiftDown, exp_alerts: []}
      - {eval_time: 5m, alertname: MetasiftDown, exp_alerts: []}
      - eval_time: 7m
        alertname: MetasiftDown
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: critical}
            exp_annotations:
              summary: "a cannot be scraped."

  - name: not ready for longer than a first start
    interval: 1m
    input_series:
      - series: 'metasift_ready{job="metasift",instance="a"}'
        values: 0 0 1x5 0x10
    alert_rule_test:
      - {eval_time: 1m, alertname: MetasiftNotReady, exp_alerts: []}
      - {eval_time: 10m, alertname: MetasiftNotReady, exp_alerts: []}
      - eval_time: 14m
        alertname: MetasiftNotReady
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: critical}
            exp_annotations:
              summary: "a cannot do its work; GET /readyz says why."

  - name: a drop that lasts, and not one that is repaired
    interval: 1m
    input_series:
      - series: 'metasift_efficiency_state{job="metasift",instance="a",state="dropped"}'
        values: 0x4 1x30
      - series: 'metasift_efficiency_state{job="metasift",instance="b",state="dropped"}'
        values: 0x4 1x10 0x20
      - series: 'metasift_efficiency_state{job="metasift",instance="c",state="unknown"}'
        values: 1x35
    alert_rule_test:
      - {eval_time: 15m, alertname: MetasiftEfficiencyDropped, exp_alerts: []}
      - eval_time: 25m
        alertname: MetasiftEfficiencyDropped
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: warning, state: dropped}
            exp_annotations:
              summary: "a decides worse than it used to, and has not recovered."

  - name: a growing backlog, and not a shrinking or a small one
    interval: 1m
    input_series:
      - series: 'metasift_lag_records{job="metasift",instance="a",source="kafka"}'
        values: 0+2000x30
      - series: 'metasift_lag_records{job="metasift",instance="b",source="kafka"}'
        values: 900000-2000x30
      - series: 'metasift_lag_records{job="metasift",instance="c",source="kafka"}'
        values: 0+10x30
    alert_rule_test:
      - {eval_time: 10m, alertname: MetasiftLagging, exp_alerts: []}
      - eval_time: 20m
        alertname: MetasiftLagging
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: warning, source: kafka}
            exp_annotations:
              summary: "a is not catching up with kafka."

  - name: new dead letters, and not old ones or those dealt with
    interval: 1m
    input_series:
      - series: 'metasift_dead_letters_total{job="metasift",instance="a"}'
        values: 3x19 4x40
      - series: 'metasift_dead_letters_kept{job="metasift",instance="a"}'
        values: 3x19 4x40
      - series: 'metasift_dead_letters_total{job="metasift",instance="b"}'
        values: 0x19 1x40
      - series: 'metasift_dead_letters_kept{job="metasift",instance="b"}'
        values: 0x19 1 0x40
    alert_rule_test:
      - {eval_time: 15m, alertname: MetasiftDeadLetters, exp_alerts: []}
      - {eval_time: 50m, alertname: MetasiftDeadLetters, exp_alerts: []}
      - eval_time: 25m
        alertname: MetasiftDeadLetters
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: warning}
            exp_annotations:
              summary: "a has records it could not use; see /v1/dead-letters."

  - name: a day without labels, unless it is also without messages
    interval: 4m
    input_series:
      - series: 'metasift_decisions_total{job="metasift",instance="a",route="x"}'
        values: 0+5x450
      - series: 'metasift_labels_total{job="metasift",instance="a"}'
        values: 0+1x60 60x390
      - series: 'metasift_decisions_total{job="metasift",instance="b",route="x"}'
        values: 500x450
      - series: 'metasift_labels_total{job="metasift",instance="b"}'
        values: 60x450
      - series: 'metasift_decisions_total{job="metasift",instance="c",route="x"}'
        values: 0+5x450
      - series: 'metasift_labels_total{job="metasift",instance="c"}'
        values: 0+1x450
    alert_rule_test:
      - {eval_time: 12h, alertname: MetasiftNoLabels, exp_alerts: []}
      - {eval_time: 26h, alertname: MetasiftNoLabels, exp_alerts: []}
      - eval_time: 30h
        alertname: MetasiftNoLabels
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: warning}
            exp_annotations:
              summary: "a has had messages but no labels for a day."

  - name: lasting overload, and not the clients' own mistakes
    interval: 1m
    input_series:
      - series: 'metasift_http_requests_total{job="metasift",instance="a",operation="POST /v1/messages",code="429"}'
        values: 0+60x20
      - series: 'metasift_http_requests_total{job="metasift",instance="b",operation="POST /v1/messages",code="400"}'
        values: 0+60x20
    alert_rule_test:
      - {eval_time: 5m, alertname: MetasiftRefusingRequests, exp_alerts: []}
      - eval_time: 15m
        alertname: MetasiftRefusingRequests
        exp_alerts:
          - exp_labels: {job: metasift, instance: a, severity: warning}
            exp_annotations:
              summary: "a keeps refusing requests: it is overloaded or failing."
