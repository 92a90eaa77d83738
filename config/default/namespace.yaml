apiVersion: v1
kind: Namespace
metadata:
  name: capz-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
