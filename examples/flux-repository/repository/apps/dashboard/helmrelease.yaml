apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: dashboard
  namespace: web
spec:
  interval: 30m
  chart:
    spec:
      chart: panels
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: vendor
        namespace: flux-system
  values:
    ingress:
      enabled: true
      host: dashboard.${DOMAIN}
      annotations:
        # The office.
        nginx.ingress.kubernetes.io/allowlist-source-range: 192.0.2.0/24
