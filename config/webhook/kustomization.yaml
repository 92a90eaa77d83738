# The names here are final, and CAPZ's: apply no name prefix.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - mutating.yaml
  - service.yaml
  - validating.yaml
