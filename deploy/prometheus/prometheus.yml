# Scrapes a daemon on this machine. The rules and the Grafana dashboard expect the job "metasift".
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: metasift
    static_configs:
      - targets: ["127.0.0.1:8470"]
    # With tokens, give Prometheus the one that may read:
    # authorization:
    #   credentials_file: /etc/prometheus/metasift-read-token
