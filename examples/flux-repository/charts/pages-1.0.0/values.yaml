ingress:
  enabled: false
  annotations: {}
httpRoute:
  enabled: false
