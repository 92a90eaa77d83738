# A cluster with both kinds of workers, and the kube-proxy DaemonSet that kubeadm would create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
sortOptions: {order: fifo}
resources:
  - ../../../../../config/templates/cluster-template.yaml
  - ../with-pool/pool
  - kube-proxy.yaml
patches:
  - target: {kind: Cluster}
    patch: |
      - op: add
        path: /metadata/labels
        value:
          kube-proxy: ${CLUSTER_NAME}
