apiVersion: 1
providers:
  - name: treeline
    type: file
    options:
      path: /etc/grafana/dashboards
