resources:
  - ingress.yaml
  - service.yaml
