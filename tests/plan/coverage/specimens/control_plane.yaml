# AzureManagedControlPlanes and their templates.
version: v1.34.3
location: westeurope
subscriptionID: $UUID
resourceGroupName: demo
azureEnvironment: AzurePublicCloud
identityRef:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: AzureClusterIdentity
  name: demo
  namespace: default
  uid: a
  resourceVersion: "1"
  fieldPath: spec
nodeResourceGroupName: nodes
dnsPrefix: api
sshPublicKey: c3NoLWVkMjU1MTkgQUFBQUMzTnphQzFsWkRJMU5URTVBQUFBSUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUEgZGV2
controlPlaneEndpoint: {host: a.test, port: 6443}
machineTemplate: {}
additionalTags: {team: a}
sku: {tier: Free}
enablePreviewFeatures: true
asoManagedClusterPatches: ["spec: {tags: {a: b1}}"]
armPatches: ["tags: {b: c1}"]
autoUpgradeProfile: {upgradeChannel: patch}
fleetsMember: {name: a, group: a, managerName: a, managerResourceGroup: a}
---
networkPlugin: azure
networkPolicy: calico
networkDataplane: azure
outboundType: loadBalancer
loadBalancerSKU: Standard
dnsServiceIP: 172.16.0.10
loadBalancerProfile: {managedOutboundIPs: 2, allocatedOutboundPorts: 800, idleTimeoutInMinutes: 5}
apiServerAccessProfile:
  authorizedIPRanges: [203.0.113.0/24]
  enablePrivateCluster: true
  enablePrivateClusterPublicFQDN: true
  privateDNSZone: system
httpProxyConfig: {httpProxy: "http://a.test", httpsProxy: "https://a.test", noProxy: [a.test], trustedCa: YWFh}
virtualNetwork:
  name: net
  resourceGroup: network
  cidrBlock: 10.0.0.0/12
  subnet:
    name: nodes
    cidrBlock: 10.1.0.0/16
    serviceEndpoints: [{service: Microsoft.Sql, locations: [westeurope]}]
    privateEndpoints:
    - name: a
      location: northeurope
      customNetworkInterfaceName: a
      manualApproval: true
      privateIPAddresses: [10.1.0.4]
      memberNames: [a]
      applicationSecurityGroups: [$GROUP/Microsoft.Network/applicationSecurityGroups/a]
      privateLinkServiceConnections:
      - {name: a, privateLinkServiceID: $GROUP/Microsoft.Sql/servers/a, groupIDs: [a], requestMessage: a}
---
enablePreviewFeatures: true
previewAPIVersion: 2026-01-02-preview
networkPluginMode: overlay
networkPolicy: cilium
networkDataplane: cilium
loadBalancerProfile: {outboundIPs: [$GROUP/Microsoft.Network/publicIPAddresses/a]}
addonProfiles: [{name: a, enabled: true, config: {a: b}}]
autoscalerProfile:
  balanceSimilarNodeGroups: "true"
  expander: priority
  maxEmptyBulkDelete: "1"
  maxGracefulTerminationSec: "1"
  maxNodeProvisionTime: 5m
  maxTotalUnreadyPercentage: "1"
  newPodScaleUpDelay: 30s
  okTotalUnreadyCount: "1"
  scaleDownDelayAfterAdd: 5m
  scaleDownDelayAfterDelete: 30s
  scaleDownDelayAfterFailure: 5m
  scaleDownUnneededTime: 5m
  scaleDownUnreadyTime: 5m
  scaleDownUtilizationThreshold: "0.1"
  scanInterval: 30s
  skipNodesWithLocalStorage: "true"
  skipNodesWithSystemPods: "true"
---
loadBalancerProfile: {outboundIPPrefixes: [$GROUP/Microsoft.Network/publicIPPrefixes/a]}
identity: {type: UserAssigned, userAssignedIdentityResourceID: $GROUP/Microsoft.ManagedIdentity/userAssignedIdentities/a}
kubeletUserAssignedIdentity: $GROUP/Microsoft.ManagedIdentity/userAssignedIdentities/k
aadProfile: {managed: true, adminGroupObjectIDs: [$UUID]}
disableLocalAccounts: true
oidcIssuerProfile: {enabled: true}
securityProfile:
  azureKeyVaultKms: {enabled: true, keyID: "https://a.test/keys/a", keyVaultNetworkAccess: Private, keyVaultResourceID: $GROUP/Microsoft.KeyVault/vaults/a}
  defender: {logAnalyticsWorkspaceResourceID: $GROUP/Microsoft.OperationalInsights/workspaces/a, securityMonitoring: {enabled: true}}
  imageCleaner: {enabled: true, intervalHours: 48}
  workloadIdentity: {enabled: true}
---
oidcIssuerProfile: {enabled: true}
extensions:
- name: a
  extensionType: a
  autoUpgradeMinorVersion: true
  releaseTrain: a
  configurationSettings: {a: b}
  identity: SystemAssigned
  aksAssignedIdentityType: SystemAssigned
  scope: {scopeType: Cluster, releaseNamespace: a}
  plan: {name: a, product: a, publisher: a, promotionCode: a, version: "1"}
- name: c
  extensionType: a
  autoUpgradeMinorVersion: false
  version: "1"
  scope: {scopeType: Namespace, targetNamespace: a}
