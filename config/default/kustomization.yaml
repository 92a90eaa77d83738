# A complete installation. Names are the Go provider's, so that this replaces it in place.
# ${VARIABLES} are filled in by clusterctl.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capz-system
labels:
  - pairs:
      cluster.x-k8s.io/provider: infrastructure-azure
    includeSelectors: true
resources:
  - namespace.yaml
  - ../../crds
  - ../rbac
  - ../manager
  - ../webhook
  - ../certmanager
