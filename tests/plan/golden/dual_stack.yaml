# Dual stack in a region without zones, a control plane elsewhere, and a Windows worker.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata: {name: demo, namespace: default}
spec:
  location: westcentralus
  identityRef: {kind: AzureClusterIdentity, name: demo}
  controlPlaneEnabled: false
  networkSpec:
    vnet:
      cidrBlocks: [10.0.0.0/8, "2001:db8::/56"]
    nodeOutboundLB: {frontendIPsCount: 2}
    subnets:
      - name: nodes
        role: node
        cidrBlocks: [10.1.0.0/16, "2001:db8:0:1::/64"]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachine
metadata:
  name: demo-windows-workers-x7k2p
  labels: {cluster.x-k8s.io/deployment-name: windows}
spec:
  vmSize: Standard_D2s_v3
  osDisk: {osType: Windows}
  networkInterfaces: [{privateIPConfigs: 2}]
  disableVMBootstrapExtension: false
  identity: UserAssigned
  userAssignedIdentities:
    - providerID: azure://$GROUP/Microsoft.ManagedIdentity/userAssignedIdentities/nodes
