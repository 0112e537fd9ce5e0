# One path for each of Traefik's providers. A provider's first configuration is complete, so once its path is served it
# has read everything.
apiVersion: v1
kind: Service
metadata: {name: ready, namespace: sandbox}
spec:
  ports: [{port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: ready, namespace: sandbox}
spec:
  gatewayClassName: sandbox
  listeners: [{name: http, port: 80, protocol: HTTP, hostname: ready.invalid}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: ready, namespace: sandbox}
spec:
  parentRefs: [{name: ready}]
  rules:
    - matches: [{path: {type: Exact, value: /gateway}}]
      backendRefs: [{name: ready, port: 80}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: ready, namespace: sandbox}
spec:
  routes:
    - kind: Rule
      match: Host(`ready.invalid`) && Path(`/crd`)
      priority: 1000000
      services: [{name: ready, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: sandbox-ingress}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: ready-ingress, namespace: sandbox}
spec:
  ingressClassName: sandbox-ingress
  rules:
    - host: ready.invalid
      http:
        paths: [{path: /ingress, pathType: Exact, backend: {service: {name: ready, port: {number: 80}}}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: sandbox-nginx}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: ready-nginx, namespace: sandbox}
spec:
  ingressClassName: sandbox-nginx
  rules:
    - host: ready.invalid
      http:
        paths: [{path: /nginx, pathType: Exact, backend: {service: {name: ready, port: {number: 80}}}}]
