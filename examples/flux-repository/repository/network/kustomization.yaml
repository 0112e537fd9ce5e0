resources:
  - certificate.yaml
  - ingress-nginx.yaml
  - tunnel.yaml
