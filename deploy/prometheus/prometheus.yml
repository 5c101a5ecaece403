global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

# Nobody is told of a firing rule until an Alertmanager is named here:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: [alertmanager:9093]

scrape_configs:
  # One job for each group of workers. The rules need one named icu-streams, and any other
  # to have a name that begins so.
  - job_name: icu-streams
    # The name has an address for each worker, so scaling needs no change here.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 15s
