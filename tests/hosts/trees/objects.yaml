apiVersion: extensions/v1beta1
kind: Ingress
metadata:
  name: shop
spec:
  backend: {serviceName: shop, servicePort: 80}
  rules:
  - host: shop.example.com
    http:
      paths:
      - path: /
        backend: {serviceName: shop, servicePort: 80}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: web}
  ports: [{name: web, port: 80}]
---
apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: "example.com/web:1", args: [serve]}
---
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: extensions/v1beta1, kind: Deployment, name: web}
  maxReplicas: 5
  metrics:
  - type: Resource
    resource: {name: cpu, targetAverageUtilization: 80}
---
apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  type: NodePort
  externalTrafficPolicy: Local
  selector: {app: edge}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
spec:
  replicas: 2
  selector:
    matchLabels: {app: edge}
  template:
    metadata:
      labels: {app: edge}
    spec:
      serviceAccountName: edge
      containers:
      - name: controller
        image: registry.k8s.io/ingress-nginx/controller:v1.8.1
        args: [/nginx-ingress-controller]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: edge
---
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: ClusterRole
metadata:
  name: edge
rules:
- {apiGroups: [""], resources: [services], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: ClusterRoleBinding
metadata:
  name: edge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edge}
subjects: [{kind: ServiceAccount, name: edge, namespace: default}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: nginx
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: carts.shop.example.com
spec:
  group: shop.example.com
  names: {kind: Cart, plural: carts}
  version: v1
  validation:
    openAPIV3Schema:
      type: object
      properties:
        spec: {type: object}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingWebhookConfiguration
metadata:
  name: carts
webhooks:
- name: carts.example.com
  sideEffects: None
  clientConfig:
    service: {name: shop, namespace: default}
