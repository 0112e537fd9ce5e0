apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: eg
  listeners:
    - {name: http, port: 80, protocol: HTTP}
    - {name: one, port: 443, protocol: HTTPS, hostname: one.example.com, tls: {certificateRefs: [{name: both}]}}
    - {name: two, port: 443, protocol: HTTPS, hostname: two.example.com, tls: {certificateRefs: [{name: both}]}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: one, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [one.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /api/v1/long/prefix}}, {path: {type: Exact, value: /api/exact}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {type: RegularExpression, value: /api/.*}}]
      backendRefs: [{name: api, port: 80}]
    - matches: [{path: {value: /percent}}]
      filters:
        - type: RequestHeaderModifier
          requestHeaderModifier: {set: [{name: X-Team, value: "100%% %REQ(:method)%"}]}
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: two, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [two.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
