apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachinePool
metadata:
  name: "${POOL}"
spec:
  location: "${LOCATION}"
  orchestrationMode: "${MODE}"
  template:
    vmSize: "${VM_SIZE}"
    image: ${IMAGE}
    osDisk:
      osType: Linux
      diskSizeGB: 32
      managedDisk: {storageAccountType: StandardSSD_LRS}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: "${POOL}"
spec:
  clusterName: "${CLUSTER}"
  replicas: 1
  template:
    spec:
      clusterName: "${CLUSTER}"
      version: "${VERSION}"
      bootstrap: {dataSecretName: bootstrap}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureMachinePool, name: "${POOL}"}
