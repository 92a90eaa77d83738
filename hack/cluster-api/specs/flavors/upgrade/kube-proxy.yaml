apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: ${CLUSTER_NAME}-kube-proxy
spec:
  clusterSelector:
    matchLabels:
      kube-proxy: ${CLUSTER_NAME}
  resources:
    - kind: ConfigMap
      name: ${CLUSTER_NAME}-kube-proxy
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ${CLUSTER_NAME}-kube-proxy
data:
  # It gets no pods. The spec only waits for the control plane to change the image's tag.
  daemon-set.yaml: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: kube-proxy, namespace: kube-system}
    spec:
      selector:
        matchLabels: {k8s-app: kube-proxy}
      template:
        metadata:
          labels: {k8s-app: kube-proxy}
        spec:
          containers:
            - name: kube-proxy
              image: registry.k8s.io/kube-proxy:${KUBERNETES_VERSION}
