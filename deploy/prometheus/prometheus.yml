# For deploy/compose.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: treeline
    dns_sd_configs:
      - names: [members]
        type: A
        port: 9090
