# Users' federated credentials name system:serviceaccount:capz-system:capz-manager.
# Renaming the account or its namespace would lock them out of Azure.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: capz-manager
  namespace: capz-system
