apiVersion: v1
kind: Service
metadata:
  name: capz-webhook-service
  namespace: capz-system
spec:
  selector:
    control-plane: capz-controller-manager
  ports:
    - port: 443
      targetPort: webhook-server
