apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: wiki
  namespace: web
spec:
  interval: 30m
  chart:
    spec:
      chart: pages
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: vendor
        namespace: flux-system
  values:
    ingress:
      enabled: true
      host: wiki.${DOMAIN}
    replicas: 2
