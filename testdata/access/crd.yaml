# Traefik drops a route whose Middleware it cannot find.
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: mark, namespace: shop}
spec:
  headers:
    customRequestHeaders: {X-Mark: seen}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web, namespace: shop}
spec:
  tls: {secretName: shop-tls}
  routes:
    - kind: Rule
      match: Host(`shop.example.com`)
      middlewares: [{name: mark}]
      services: [{name: web, port: 80}]
