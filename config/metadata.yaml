# Which Cluster API contract each release series meets.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 2, minor: 0, contract: v1beta2}
  # The Go provider's series: clusterctl upgrades only from one that is listed here.
  - {major: 1, minor: 26, contract: v1beta1}
  - {major: 1, minor: 25, contract: v1beta1}
  - {major: 1, minor: 24, contract: v1beta1}
  - {major: 1, minor: 23, contract: v1beta1}
  - {major: 1, minor: 22, contract: v1beta1}
  - {major: 1, minor: 21, contract: v1beta1}
  - {major: 1, minor: 20, contract: v1beta1}
  - {major: 1, minor: 19, contract: v1beta1}
  - {major: 1, minor: 18, contract: v1beta1}
  - {major: 1, minor: 17, contract: v1beta1}
  - {major: 1, minor: 16, contract: v1beta1}
  - {major: 1, minor: 15, contract: v1beta1}
  - {major: 1, minor: 14, contract: v1beta1}
  - {major: 1, minor: 13, contract: v1beta1}
  - {major: 1, minor: 12, contract: v1beta1}
  - {major: 1, minor: 11, contract: v1beta1}
  - {major: 1, minor: 10, contract: v1beta1}
  - {major: 1, minor: 9, contract: v1beta1}
  - {major: 1, minor: 8, contract: v1beta1}
  - {major: 1, minor: 7, contract: v1beta1}
  - {major: 1, minor: 6, contract: v1beta1}
  - {major: 1, minor: 5, contract: v1beta1}
  - {major: 1, minor: 4, contract: v1beta1}
  - {major: 1, minor: 3, contract: v1beta1}
  - {major: 1, minor: 2, contract: v1beta1}
  - {major: 1, minor: 1, contract: v1beta1}
  - {major: 1, minor: 0, contract: v1beta1}
