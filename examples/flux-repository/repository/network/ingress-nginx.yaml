apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress-nginx
  namespace: network
spec:
  interval: 30m
  chart:
    spec:
      chart: ingress-nginx
      version: 4.15.1
      sourceRef:
        kind: HelmRepository
        name: vendor
        namespace: flux-system
  values:
    controller:
      config:
        hsts: "false"
      extraArgs:
        default-ssl-certificate: network/wildcard-tls
