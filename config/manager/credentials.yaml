# The subscription of objects that name none.
apiVersion: v1
kind: Secret
metadata:
  name: capz-manager-bootstrap-credentials
  namespace: capz-system
type: Opaque
data:
  subscription-id: ${AZURE_SUBSCRIPTION_ID_B64:=""}
