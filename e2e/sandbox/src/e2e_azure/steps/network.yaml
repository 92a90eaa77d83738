apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata:
  name: "${CLUSTER}"
spec:
  azureEnvironment: "${CLOUD}"
  subscriptionID: "${SUBSCRIPTION}"
  resourceGroup: "${CLUSTER}"
  location: "${LOCATION}"
  identityRef: {kind: AzureClusterIdentity, name: identity}
  additionalTags: ${TAGS}
  networkSpec:
    vnet: {name: network}
    subnets:
      - {name: control-plane, role: control-plane}
      - name: nodes
        role: node
        securityGroup: {name: nodes}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER}"
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureCluster, name: "${CLUSTER}"}
