apiVersion: 1
providers:
  - name: Livegate
    folder: Livegate
    type: file
    options:
      path: /etc/grafana/dashboards
