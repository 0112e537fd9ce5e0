apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: items
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /products/$1/view
spec:
  ingressClassName: nginx
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: "/item/([0-9]+)", pathType: ImplementationSpecific, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: docs
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /$2/$1x
spec:
  ingressClassName: nginx
  rules:
    - host: docs.example.com
      http:
        paths:
          - {path: "/(en|de)/(.*)", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
spec:
  ingressClassName: nginx
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: admin, namespace: shop}
spec: {ports: [{port: 80}]}
