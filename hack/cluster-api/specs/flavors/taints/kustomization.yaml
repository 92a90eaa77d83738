# The default cluster, with the taints that the rollout specs expect on every Machine.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
sortOptions: {order: fifo}
resources:
  - ../../../../../config/templates/cluster-template.yaml
patches:
  - target: {kind: KubeadmControlPlane}
    patch: |
      - op: add
        path: /spec/machineTemplate/spec/taints
        value:
          - {key: pre-existing-always-taint, value: always-value, effect: PreferNoSchedule, propagation: Always}
          - key: pre-existing-on-initialization-taint
            value: on-initialization-value
            effect: PreferNoSchedule
            propagation: OnInitialization
replacements:
  - source: {kind: KubeadmControlPlane, fieldPath: spec.machineTemplate.spec.taints}
    targets:
      - select: {kind: MachineDeployment}
        fieldPaths: [spec.template.spec.taints]
        options: {create: true}
