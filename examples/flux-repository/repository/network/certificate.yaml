apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: wildcard
  namespace: network
spec:
  secretName: wildcard-tls
  dnsNames:
    - "*.${DOMAIN}"
  issuerRef:
    kind: ClusterIssuer
    name: dns
