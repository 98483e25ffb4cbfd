global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: freshet
    authorization:
      credentials_file: /run/secrets/freshet_token
    static_configs:
      - targets: ["freshet:8470"]
