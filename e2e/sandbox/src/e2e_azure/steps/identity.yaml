apiVersion: v1
kind: Secret
metadata:
  name: client-secret
stringData:
  clientSecret: "${CLIENT_SECRET}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureClusterIdentity
metadata:
  name: identity
spec:
  type: ServicePrincipal
  tenantID: "${TENANT}"
  clientID: "${CLIENT_ID}"
  clientSecret: {name: client-secret, namespace: default}
  allowedNamespaces:
    list: [default]
---
# Bootstrap data with which a VM boots, and joins nothing.
apiVersion: v1
kind: Secret
metadata:
  name: bootstrap
stringData:
  value: "#cloud-config\n"
