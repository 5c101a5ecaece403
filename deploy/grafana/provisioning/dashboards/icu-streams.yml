apiVersion: 1
providers:
  - name: icu-streams
    folder: ICU streams
    type: file
    options:
      path: /etc/grafana/dashboards
