apiVersion: v1
kind: Service
metadata:
  name: shop
  namespace: web
spec:
  selector:
    app: shop
  ports:
    - port: 80
