# The firewall spreads the traffic for 192.0.2.10 over all nodes.
apiVersion: v1
kind: Service
metadata:
  name: istio-ingressgateway
  namespace: istio-system
spec:
  type: NodePort
  externalIPs: [192.0.2.10]
  externalTrafficPolicy: Local  # keep the client's address
  selector:
    istio: ingressgateway
  ports:
    - {name: https, port: 443, targetPort: 8443, nodePort: 32443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: istio-ingressgateway
  namespace: istio-system
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 25%  # agreed with the on-call team
  selector:
    matchLabels:
      istio: ingressgateway
  template:
    metadata:
      labels:
        istio: ingressgateway
    spec:
      containers:
        - name: istio-proxy
          image: docker.io/istio/proxyv2:1.27.1
          args: [proxy, router]
          ports:
            - containerPort: 8443
          resources:
            requests: {cpu: 100m, memory: 128Mi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: istio-ingressgateway
  namespace: istio-system
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: istio-ingressgateway}
  minReplicas: 2
  maxReplicas: 5
