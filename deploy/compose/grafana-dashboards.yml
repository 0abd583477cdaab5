apiVersion: 1
providers:
  - {name: adrank, type: file, options: {path: /dashboards}}
