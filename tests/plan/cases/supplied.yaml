# Clusters on what someone else made. tests/plan/cases.rs describes the format.
- case: a supplied network is only read, and nothing is made to sit unattached
  azure: &network
    resourceGroups/demo: {}
    resourceGroups/net: {}
    net:virtualNetworks/shared: {properties: {addressSpace: {addressPrefixes: [172.16.0.0/16]}}}
    net:virtualNetworks/shared/subnets/cp: {properties: {addressPrefix: 172.16.0.0/24}}
    net:virtualNetworks/shared/subnets/nodes: {properties: {addressPrefixes: [172.16.1.0/24]}}
  cluster: &on-it
    networkSpec:
      vnet: &vnet {name: shared, resourceGroup: net}
      subnets: [&cp {name: cp, role: control-plane}, {name: nodes, role: node}]
  expect:
    made: {everything: [demo-public-lb, pip-demo-apiserver]}
    spec:
      networkSpec/vnet/cidrBlocks: [172.16.0.0/16]
      networkSpec/subnets/*/cidrBlocks: [[172.16.0.0/24], [172.16.1.0/24]]
    azureJson: {vnetName: shared, vnetResourceGroup: net, subnetName: nodes, securityGroupName: "", routeTableName: ""}
  then:
    - machine: {}
      expect:
        bodies:
          vm-nic: {ipConfigurations/pipConfig/subnet/id: "net:virtualNetworks/shared/subnets/nodes"}
    - delete: cluster
      expect:
        fates: {deleted: [demo-public-lb, pip-demo-apiserver]}

- case: what the spec asks of a supplied subnet is said to be unapplied
  azure: *network
  cluster:
    networkSpec:
      vnet: {name: shared, resourceGroup: net, cidrBlocks: [172.16.0.0/12]}
      subnets:
        - {name: cp, role: control-plane, cidrBlocks: [172.16.0.0/24]}
        - name: nodes
          role: node
          cidrBlocks: [172.16.2.0/24]
          securityGroup: {securityRules: [{name: web, description: a, priority: 200, protocol: Tcp}]}
          natGateway: {name: egress}
          serviceEndpoints: [{service: Microsoft.Sql, locations: [westeurope]}]
  expect:
    notes:
      - "not applied: cidrBlocks, securityGroup.securityRules, natGateway, serviceEndpoints."
      - virtual network shared is someone else's, so its cidrBlocks
    spec: {networkSpec/subnets/nodes/cidrBlocks: [172.16.2.0/24]}

- case: the cloud provider is told what is attached to a supplied subnet
  azure: *network
  cluster: *on-it
  then:
    - azure:
        net:virtualNetworks/shared/subnets/nodes:
          properties:
            networkSecurityGroup: {id: $GROUP/Microsoft.Network/networkSecurityGroups/theirs}
            routeTable: {id: $GROUP/Microsoft.Network/routeTables/theirs}
      expect:
        azureJson: {securityGroupName: theirs, securityGroupResourceGroup: demo, routeTableName: theirs}

- case: names that were given count, and are pointed out if they are not attached
  azure: *network
  cluster:
    networkSpec:
      vnet: *vnet
      subnets: [*cp, {name: nodes, role: node, securityGroup: {name: rules}, routeTable: {name: routes}}]
  expect:
    notes: ["not applied: routeTable.name, securityGroup.name."]
    azureJson: {securityGroupName: rules, securityGroupResourceGroup: net, routeTableName: routes}

- case: a subnet that a supplied network lacks is made with all that it refers to, and deleted again
  azure: *network
  cluster:
    networkSpec:
      vnet: {name: shared, resourceGroup: net, cidrBlocks: [172.16.0.0/16]}
      subnets:
        - {name: cp, role: control-plane, cidrBlocks: [172.16.0.0/24]}
        - {name: ours, role: node, cidrBlocks: [172.16.9.0/24]}
  expect:
    made:
      everything: &ours
        [ours, demo-node-nsg, demo-node-routetable, demo-node-natgw-1, pip-demo-node-natgw-1, demo-public-lb,
         pip-demo-apiserver]
  then:
    - delete: cluster
      expect:
        fates: {deleted: *ours}

- case: a private address outside a supplied subnet is explained
  azure: *network
  cluster:
    networkSpec:
      vnet: *vnet
      subnets: [*cp, {name: nodes, role: node}]
      apiServerLB: {type: Internal}
  expect:
    problems: ["has privateIP 10.0.0.100, which is outside the subnet shared/cp (172.16.0.0/24)"]
    made: {loadBalancers: []}

- case: a network of the same name in another group is not ours
  azure:
    other:virtualNetworks/demo-vnet: {}
  expect:
    made: {virtualNetworks: [demo-vnet]}
    spec: {networkSpec/vnet/id: virtualNetworks/demo-vnet}

- case: a network that is tagged as shared is not ours
  azure:
    virtualNetworks/demo-vnet: {tags: {sigs.k8s.io_cluster-api-provider-azure_cluster_demo: shared}}
    virtualNetworks/demo-vnet/subnets/demo-controlplane-subnet: {}
    virtualNetworks/demo-vnet/subnets/demo-node-subnet: {}
  expect:
    made: {everything: [demo, demo-public-lb, pip-demo-apiserver]}

- case: a supplied gateway is attached as it is, and gets no address of ours
  azure: {natGateways/egress: {sku: {name: StandardV2}}}
  cluster: {networkSpec: {subnets: [{name: a, role: node, natGateway: {name: egress}}]}}
  expect:
    made: {natGateways: [], publicIPAddresses: [pip-demo-apiserver]}
    bodies:
      a: {natGateway/id: natGateways/egress}

- case: the rules of a supplied security group are its owner's
  azure: {networkSecurityGroups/demo-controlplane-nsg: {}}
  expect:
    notes: [security group demo-controlplane-nsg is someone else's]

- case: a supplied address gives the cluster its name, and stays
  azure:
    resourceGroups/demo: {}
    publicIPAddresses/mine: {properties: {ipAddress: 198.51.100.7, dnsSettings: {fqdn: mine.example}}}
  cluster: &own-address
    networkSpec: {apiServerLB: {frontendIPs: [{name: front, publicIP: {name: mine}}]}}
  expect:
    made: {publicIPAddresses: [pip-demo-node-natgw]}
    spec: {controlPlaneEndpoint: {host: mine.example, port: 6443}}
  then:
    - delete: cluster
      expect:
        fates:
          deleted:
            [demo-vnet, demo-controlplane-subnet, demo-node-subnet, demo-controlplane-nsg, demo-node-nsg,
             demo-node-routetable, demo-node-natgw, pip-demo-node-natgw, demo-public-lb]

- case: a supplied address without a name is the endpoint itself
  azure: {publicIPAddresses/mine: {properties: {ipAddress: 198.51.100.7}}}
  cluster: *own-address
  expect:
    spec: {controlPlaneEndpoint/host: 198.51.100.7}

- case: IP tags that a supplied address lacks are pointed out
  azure: {publicIPAddresses/mine: {properties: {ipAddress: 198.51.100.7}}}
  cluster:
    networkSpec:
      apiServerLB:
        frontendIPs: [{name: front, publicIP: {name: mine, ipTags: [{type: RoutingPreference, tag: Internet}]}}]
  expect:
    notes: ["The public IP mine is someone else's, and differs from the spec in properties.ipTags"]

- case: a supplied DNS zone gains a link and a record, and loses only those
  azure:
    <<: *network
    dns:privateDnsZones/corp.example: {}
  cluster: &private
    networkSpec:
      vnet: {name: shared, resourceGroup: net, cidrBlocks: [172.16.0.0/16]}
      subnets:
        - {name: cp, role: control-plane, cidrBlocks: [172.16.0.0/24]}
        - {name: nodes, role: node, cidrBlocks: [172.16.1.0/24]}
      apiServerLB: {type: Internal, frontendIPs: [{name: front, privateIP: 172.16.0.9}]}
      privateDNSZoneName: corp.example
      privateDNSZoneResourceGroup: dns
  expect:
    made: {everything: &added [demo-internal-lb, shared-link, apiserver]}
    spec: {controlPlaneEndpoint/host: apiserver.corp.example}
  then:
    - delete: cluster
      expect:
        fates: {deleted: *added}

- case: another cluster's record in a supplied zone is not overwritten
  azure:
    <<: *network
    dns:privateDnsZones/corp.example: {}
    dns:privateDnsZones/corp.example/A/apiserver: {properties: {aRecords: [{ipv4Address: 172.16.0.9}]}}
  cluster: *private
  expect:
    fates: {foreign: [apiserver]}

- case: a link of our name that leads to another network is pointed out
  azure:
    <<: *network
    dns:privateDnsZones/corp.example: {}
    dns:privateDnsZones/corp.example/virtualNetworkLinks/shared-link:
      properties: {virtualNetwork: {id: $GROUP/Microsoft.Network/virtualNetworks/shared}}
  cluster: *private
  expect:
    notes: ["is someone else's, and differs from the spec in properties.virtualNetwork.id"]
