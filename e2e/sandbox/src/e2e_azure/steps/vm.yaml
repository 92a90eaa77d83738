apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachine
metadata:
  name: machine
spec:
  vmSize: "${VM_SIZE}"
  image:
    marketplace: ${UBUNTU}
  osDisk:
    osType: Linux
    diskSizeGB: 32
    managedDisk: {storageAccountType: StandardSSD_LRS}
  dataDisks:
    - nameSuffix: data
      lun: 0
      diskSizeGB: 4
      managedDisk: {storageAccountType: StandardSSD_LRS}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: machine
spec:
  clusterName: "${CLUSTER}"
  version: "${VERSION}"
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureMachine, name: machine}
