# The topology flavor, with the taints that the rollout specs expect on every Machine.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
sortOptions: {order: fifo}
resources:
  - ../../../../../config/templates/cluster-template-topology.yaml
patches:
  - target: {kind: Cluster}
    patch: |
      - op: add
        path: /spec/topology/controlPlane/taints
        value:
          - {key: pre-existing-always-taint, value: always-value, effect: PreferNoSchedule, propagation: Always}
          - key: pre-existing-on-initialization-taint
            value: on-initialization-value
            effect: PreferNoSchedule
            propagation: OnInitialization
      - op: copy
        from: /spec/topology/controlPlane/taints
        path: /spec/topology/workers/machineDeployments/0/taints
