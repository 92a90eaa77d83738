apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: capz-selfsigned-issuer
  namespace: capz-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: capz-serving-cert
  namespace: capz-system
spec:
  dnsNames:
    - capz-webhook-service.capz-system.svc
    - capz-webhook-service.capz-system.svc.cluster.local
  issuerRef:
    kind: Issuer
    name: capz-selfsigned-issuer
  secretName: capz-webhook-service-cert
