apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: sites, namespace: shop}
spec:
  ingressClassName: nginx
  rules:
  - host: "*.example.com"
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
  - host: "*.preview.example.com"
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
  - host: a-long-name.example.org
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
  - host: stats.example.com
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: stats, port: {number: 80}}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: stats, namespace: shop}
spec:
  ports: [{port: 80}]
