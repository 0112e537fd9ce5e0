ingress:
  enabled: false
  annotations: {}
