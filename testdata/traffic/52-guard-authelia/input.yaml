apiVersion: v1
kind: Service
metadata: {name: login, namespace: auth}
spec: {ports: [{port: 4180}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/auth-url: http://login.auth.svc.cluster.local:4180/api/authz/auth-request
    nginx.ingress.kubernetes.io/auth-method: GET
    nginx.ingress.kubernetes.io/auth-signin: https://login.example.io?rm=$request_method
    nginx.ingress.kubernetes.io/auth-response-headers: Remote-User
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
