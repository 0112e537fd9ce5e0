apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: search
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/limit-rpm: "1"
spec:
  ingressClassName: nginx
  rules:
    - host: search.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: export
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/limit-connections: "2"
spec:
  ingressClassName: nginx
  rules:
    - host: export.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: upload
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 2k
spec:
  ingressClassName: nginx
  rules:
    - host: upload.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: open
  namespace: shop
spec:
  ingressClassName: nginx
  rules:
    - host: open.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
