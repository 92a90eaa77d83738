# The default cluster, with a health check of its workers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
sortOptions: {order: fifo}
resources:
  - ../../../../../config/templates/cluster-template.yaml
  - health-check.yaml
patches:
  - target: {kind: MachineDeployment}
    patch: |
      - op: add
        path: /spec/template/metadata
        value: {labels: {e2e.remediation.label: ""}}
