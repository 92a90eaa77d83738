apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureManagedCluster
metadata:
  name: "${AKS}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureManagedControlPlane
metadata:
  name: "${AKS}"
spec:
  version: "${VERSION}"
  azureEnvironment: "${CLOUD}"
  subscriptionID: "${SUBSCRIPTION}"
  resourceGroupName: "${AKS}"
  nodeResourceGroupName: "${AKS_NODES}"
  location: "${LOCATION}"
  identityRef: {kind: AzureClusterIdentity, name: identity}
  additionalTags: ${TAGS}
  sku: {tier: Free}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureManagedMachinePool
metadata:
  name: agents
spec:
  mode: System
  sku: "${VM_SIZE}"
  osDiskSizeGB: 64
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${AKS}"
spec:
  clusterNetwork:
    services:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureManagedCluster, name: "${AKS}"}
  controlPlaneRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureManagedControlPlane, name: "${AKS}"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: agents
spec:
  clusterName: "${AKS}"
  replicas: 1
  template:
    spec:
      clusterName: "${AKS}"
      version: "${VERSION}"
      bootstrap: {dataSecretName: ""}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureManagedMachinePool, name: agents}
