config:
  croft:file: cloud.yaml
