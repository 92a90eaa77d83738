apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  clusterName: ${CLUSTER_NAME}
  selector:
    matchLabels:
      e2e.remediation.label: ""
  checks:
    # The spec gives a Node the first condition of this list.
    unhealthyNodeConditions:
      - type: Broken
        status: "True"
        timeoutSeconds: 5
