# The default cluster, with a machine pool beside its MachineDeployment.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
sortOptions: {order: fifo}
resources:
  - ../../../../../config/templates/cluster-template.yaml
  - pool
