apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: capz-validating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: capz-system/capz-serving-cert
webhooks:
  - name: validation.azurecluster.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azurecluster
    failurePolicy: Fail
    # Cluster API writes through the v1alpha5 view, which must be admitted as v1beta1 too.
    matchPolicy: Equivalent
    sideEffects: None
    # No rule refuses an update that leaves the spec alone, and the manager makes many of this kind.
    matchConditions:
      - name: not-only-metadata
        expression: oldObject == null || !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureclusters]
  - name: validation.azureclusteridentity.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureclusteridentity
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    matchConditions:
      - name: not-only-metadata
        expression: oldObject == null || !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureclusteridentities]
  - name: validation.azureclustertemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureclustertemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureclustertemplates]
  - name: validation.azuremachine.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachine
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    matchConditions:
      - name: not-only-metadata
        expression: oldObject == null || !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremachines]
  - name: validation.azuremachinetemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachinetemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremachinetemplates]
  - name: validation.azuremachinepool.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachinepool
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    matchConditions:
      - name: not-only-metadata
        expression: oldObject == null || !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremachinepools]
  - name: azuremachinepoolmachine.kb.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachinepoolmachine
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremachinepoolmachines]
  - name: validation.azuremachinepooltemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremachinepooltemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremachinepooltemplates]
  - name: validation.azuremanagedclusters.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedcluster
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremanagedclusters]
  - name: validation.azuremanagedclustertemplates.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedclustertemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremanagedclustertemplates]
  - name: validation.azuremanagedcontrolplanes.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedcontrolplane
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremanagedcontrolplanes]
  - name: validation.azuremanagedcontrolplanetemplates.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedcontrolplanetemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremanagedcontrolplanetemplates]
  - name: validation.azuremanagedmachinepools.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedmachinepool
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremanagedmachinepools]
  # A manager that is down does not block this deletion. The controller keeps the last System pool too.
  - name: deletion.azuremanagedmachinepools.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedmachinepool
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [DELETE]
        resources: [azuremanagedmachinepools]
  - name: validation.azuremanagedmachinepooltemplates.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azuremanagedmachinepooltemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azuremanagedmachinepooltemplates]
  - name: validation.azureasomanagedcluster.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureasomanagedcluster
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureasomanagedclusters]
  - name: validation.azureasomanagedclustertemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureasomanagedclustertemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureasomanagedclustertemplates]
  - name: validation.azureasomanagedcontrolplane.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureasomanagedcontrolplane
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureasomanagedcontrolplanes]
  - name: validation.azureasomanagedcontrolplanetemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureasomanagedcontrolplanetemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureasomanagedcontrolplanetemplates]
  - name: validation.azureasomanagedmachinepool.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureasomanagedmachinepool
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureasomanagedmachinepools]
  - name: validation.azureasomanagedmachinepooltemplate.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-azureasomanagedmachinepooltemplate
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta1]
        operations: [CREATE, UPDATE]
        resources: [azureasomanagedmachinepooltemplates]
  # Deletion protection. While the manager is down, only a Cluster with the label cannot be deleted.
  - name: cluster.deletion-protection.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-deletion-protection
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    objectSelector:
      matchLabels:
        infrastructure.cluster.x-k8s.io/deletion-protection: "true"
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [clusters]
  - name: parts.deletion-protection.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-deletion-protection
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: None
    timeoutSeconds: 5
    rules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [namespaces]
      - apiGroups: [controlplane.cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: ["*"]
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources:
          - azureasomanagedclusters
          - azureasomanagedcontrolplanes
          - azureclusteridentities
          - azureclusters
          - azuremanagedclusters
          - azuremanagedcontrolplanes
  - name: keys.deletion-protection.infrastructure.cluster.x-k8s.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: capz-webhook-service
        namespace: capz-system
        path: /validate-deletion-protection
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: None
    timeoutSeconds: 5
    objectSelector:
      matchExpressions:
        - key: cluster.x-k8s.io/cluster-name
          operator: Exists
    rules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [secrets]
