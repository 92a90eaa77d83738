# Defaults throughout, and one machine of the control plane.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata: {name: demo, namespace: default}
spec:
  location: westeurope
  identityRef: {kind: AzureClusterIdentity, name: demo}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachine
metadata:
  name: demo-control-plane-a
  labels: {cluster.x-k8s.io/control-plane: ""}
spec:
  vmSize: Standard_D2s_v3
  failureDomain: "2"
  osDisk: {diskSizeGB: 128}
  dataDisks: [{nameSuffix: etcd, diskSizeGB: 256}]
