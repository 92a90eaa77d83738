# Of CAPZ's components, the CRDs aside, those that the takeover or the upgrade meets.
apiVersion: v1
kind: Namespace
metadata: {name: capz-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: capz-manager, namespace: capz-system}
---
apiVersion: v1
kind: Secret
metadata: {name: capz-manager-bootstrap-credentials, namespace: capz-system}
stringData: {subscription-id: 11111111-1111-1111-1111-111111111111}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capz-controller-manager, namespace: capz-system}
spec:
  selector:
    matchLabels: {control-plane: capz-controller-manager}
  template:
    metadata:
      labels: {control-plane: capz-controller-manager}
    spec:
      serviceAccountName: capz-manager
      containers:
        - name: manager
          image: localhost/never-pulled:v1.26.0
          args: [--leader-elect, "--feature-gates=MachinePool=true,ASOAPI=true,EdgeZone=true", --v=0]
          env:
            - name: AZURE_SUBSCRIPTION_ID
              valueFrom:
                secretKeyRef: {name: capz-manager-bootstrap-credentials, key: subscription-id}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: azureserviceoperator-controller-manager, namespace: capz-system}
spec:
  selector:
    matchLabels: {control-plane: controller-manager}
  template:
    metadata:
      labels: {control-plane: controller-manager}
    spec:
      containers: [{name: manager, image: "localhost/never-pulled:v2.18.0"}]
