apiVersion: v1
kind: ConfigMap
metadata:
  name: tunnel
  namespace: network
data:
  origin: https://ingress-nginx-controller.network.svc.cluster.local
