apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: edge}
spec:
  type: LoadBalancer
  selector: {app: traefik}
  ports: [{name: web, port: 80, targetPort: 8000}, {name: websecure, port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: edge}
spec:
  selector: {matchLabels: {app: traefik}}
  template:
    metadata: {labels: {app: traefik}}
    spec:
      containers:
      - name: traefik
        image: traefik:v3.7.1
        args: ["--entryPoints.web.address=:8000", "--entryPoints.websecure.address=:8443", --providers.kubernetescrd]
        ports: [{containerPort: 8000}, {containerPort: 8443}]
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: office, namespace: shop}
spec:
  ipAllowList: {sourceRange: [192.0.2.0/24]}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: shop, namespace: shop}
spec:
  entryPoints: [websecure]
  tls: {secretName: shop-tls}
  routes:
  - match: Host(`shop.example.com`)
    services: [{name: web, port: 80}]
  - match: Host(`admin.example.com`)
    middlewares: [{name: office}]
    services: [{name: web, port: 80}]
  - match: Host(`admin.example.com`) && PathPrefix(`/orders`)
    middlewares: [{name: office}]
    services: [{name: orders, port: 80}]
---
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
metadata: {name: docs, namespace: shop}
spec:
  ingressClassName: public
  rules:
  - host: docs.example.com
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {serviceName: docs, servicePort: 80}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "example.com/web:1.0", ports: [{containerPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: orders, namespace: shop}
spec:
  selector: {app: order}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders, namespace: shop}
spec:
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec:
      containers:
      - {name: orders, image: "example.com/orders:1.0", ports: [{containerPort: 8080}]}
