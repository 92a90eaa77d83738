# A private spoke with its network in another group, and a worker with an identity of its own.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata: {name: demo, namespace: default}
spec:
  location: westeurope
  identityRef: {kind: AzureClusterIdentity, name: demo}
  additionalTags: {team: payments}
  bastionSpec:
    azureBastion:
      subnet: {cidrBlocks: [10.0.2.0/26]}
  networkSpec:
    vnet:
      name: spoke
      resourceGroup: Spoke_Network
      cidrBlocks: [10.0.0.0/22]
    apiServerLB: {type: Internal}
    subnets:
      - name: all
        role: cluster
        cidrBlocks: [10.0.0.0/23]
        securityGroup:
          securityRules:
            - name: ssh-from-bastion
              description: Only Bastion reaches SSH
              priority: 200
              protocol: Tcp
              source: 10.0.2.0/26
              sourcePorts: "*"
              destination: "*"
              destinationPorts: "22"
        serviceEndpoints: [{service: Microsoft.Storage, locations: [westeurope]}]
        privateEndpoints:
          - name: vault
            privateLinkServiceConnections:
              - privateLinkServiceID: $GROUP/Microsoft.KeyVault/vaults/secrets
                groupIDs: [vault]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachine
metadata:
  name: demo-worker-a
  labels: {cluster.x-k8s.io/deployment-name: workers}
spec:
  vmSize: Standard_D2s_v3
  identity: SystemAssigned
  spotVMOptions: {maxPrice: 40m}
  osDisk:
    cachingType: ReadOnly
    diffDiskSettings: {option: Local}
  securityProfile:
    securityType: TrustedLaunch
    uefiSettings: {secureBootEnabled: true, vTpmEnabled: true}
  image:
    computeGallery: {subscriptionID: $UUID, resourceGroup: images, gallery: nodes, name: ubuntu, version: 1.33.2}
