resources:
  - helmrelease.yaml
