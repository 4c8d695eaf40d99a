# Scrapes each replica. Every name that `service` resolves to is one.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: siterisk
    scrape_interval: 15s
    authorization: { credentials_file: siterisk.key } # a key with the role `client`
    dns_sd_configs:
      - { names: [service], type: A, port: 3000 }
