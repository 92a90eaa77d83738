# The pool of the machinepool flavor, without its cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../../../../config/templates/cluster-template-machinepool.yaml
patches:
  - target: {kind: Cluster|AzureClusterIdentity|AzureCluster|KubeadmControlPlane|AzureMachineTemplate}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
