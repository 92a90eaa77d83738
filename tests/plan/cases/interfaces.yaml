# A machine's interfaces, and what they are attached to. tests/plan/cases.rs describes the format.
- case: several interfaces are numbered, and only the first is attached and has DNS servers
  cluster: &two {networkSpec: {subnets: [{name: a, role: node}, {name: b, role: node}]}}
  machine:
    networkInterfaces: [{subnetName: a}, {subnetName: b, acceleratedNetworking: false}]
    allocatePublicIP: true
    enableIPForwarding: true
    dnsServers: [192.0.2.53]
  expect:
    bodies:
      vm:
        networkProfile/networkInterfaces/*/id: [networkInterfaces/vm-nic-0, networkInterfaces/vm-nic-1]
        networkProfile/networkInterfaces/*/primary: [true, false]
      vm-nic-0:
        enableIPForwarding: true
        enableAcceleratedNetworking: true
        dnsSettings/dnsServers: [192.0.2.53]
        ipConfigurations/pipConfig/publicIPAddress/id: publicIPAddresses/pip-vm
      vm-nic-1:
        enableIPForwarding: true
        enableAcceleratedNetworking: false
        dnsSettings: null
        ipConfigurations/pipConfig/properties:
          {primary: true, privateIPAllocationMethod: Dynamic, subnet: {id: virtualNetworks/demo-vnet/subnets/b}}
    status:
      addresses/*/type: [InternalDNS, InternalIP, ExternalIP, InternalIP]

- case: accelerated networking follows the size
  machine: {vmSize: Standard_A2_v2}
  expect: {bodies: {vm-nic: {enableAcceleratedNetworking: false}}}

- case: Azure CNI v1 gets its pods' addresses
  machine: {networkInterfaces: [{privateIPConfigs: 3}]}
  expect:
    bodies:
      vm-nic:
        ipConfigurations/*/name: [pipConfig, vm-nic-1, vm-nic-2]
        ipConfigurations/*/primary: [true, false, false]
    status:
      addresses/*/address: [vm, 10.1.0.4, 10.1.0.5, 10.1.0.6]
  then:
    - name: stock
      machine: {networkInterfaces: [{privateIPConfigs: 110}]}
      expect:
        bodies:
          stock-nic: {ipConfigurations/109/name: stock-nic-109, ipConfigurations/110: null}
        status: {addresses/110/address: 10.1.0.113}
    - name: too-many
      machine: {networkInterfaces: [{privateIPConfigs: 257}]}
      expect:
        warned: [privateIPConfigs]
        problems: ["InvalidSpec: spec.networkInterfaces[0].privateIPConfigs must be 1 to 256"]
        made: &nothing {everything: []}

- case: the default subnet is the only one of the machine's role
  cluster: *two
  machine: {}
  expect:
    problems: ["the cluster has several subnets of role node: a, b"]
    made: *nothing
  then:
    - labels: {control-plane: ""}
      machine: {}
      expect: {spec: {networkInterfaces/0/subnetName: demo-controlplane-subnet}}

- case: or else that of the whole cluster
  cluster: {networkSpec: {subnets: [{name: all, role: cluster}]}}
  machine: {}
  expect: {spec: {networkInterfaces/0/subnetName: all}}

- case: a subnet that does not exist is waited for
  machine: {subnetName: typo}
  expect: {fates: {missing: [typo]}, made: *nothing}

- case: an interface gets an IPv6 address only in a subnet that has such a range
  cluster:
    networkSpec:
      vnet: {cidrBlocks: [10.0.0.0/8, "2001:db8::/56"]}
      subnets: [{name: a, role: node, cidrBlocks: [10.1.0.0/16, "2001:db8::/64"]}, {name: b, role: node}]
  machine: {networkInterfaces: [{subnetName: a, privateIPConfigs: 2}, {subnetName: b}]}
  expect:
    bodies:
      vm-nic-0:
        ipConfigurations/*/name: [pipConfig, vm-nic-0-1, ipConfigv6]
        ipConfigurations/*/privateIPAddressVersion: [null, null, IPv6]
        ipConfigurations/*/loadBalancerBackendAddressPools/0/id:
          [loadBalancers/demo/backendAddressPools/demo-outboundBackendPool, null, null]
      vm-nic-1: {ipConfigurations/*/name: [pipConfig]}
    status:
      addresses/*/address: [vm, 10.1.0.4, 10.1.0.5, "2001:db8::4", 10.1.0.4]
  then:
    # A gateway or an address of its own is a node's way out instead.
    - name: behind-a-gateway
      machine: {subnetName: b}
      expect: {bodies: {behind-a-gateway-nic: &no-pool {ipConfigurations/0/loadBalancerBackendAddressPools: null}}}
    - name: public
      machine: {subnetName: a, allocatePublicIP: true}
      expect: {bodies: {public-nic: *no-pool}}

- case: a public control plane is behind the API's pool, with an SSH port for each machine
  labels: {control-plane: ""}
  machine: {}
  expect:
    bodies:
      virtualMachines/vm: {tags/sigs.k8s.io_cluster-api-provider-azure_role: control-plane}
      vm-nic:
        ipConfigurations/0/loadBalancerBackendAddressPools/*/id:
          [loadBalancers/demo-public-lb/backendAddressPools/demo-public-lb-backendPool]
        ipConfigurations/0/loadBalancerInboundNatRules/*/id: [loadBalancers/demo-public-lb/inboundNatRules/vm]
      loadBalancers/demo-public-lb/inboundNatRules/vm:
        properties:
          {protocol: Tcp, frontendPort: 22, backendPort: 22, enableFloatingIP: false, idleTimeoutInMinutes: 4,
           frontendIPConfiguration: {id: loadBalancers/demo-public-lb/frontendIPConfigurations/demo-public-lb-frontEnd}}
  then:
    - {name: b, machine: {}, expect: {bodies: {loadBalancers/demo-public-lb/inboundNatRules/b: {frontendPort: 2201}}}}
    - {name: c, machine: {}, expect: {bodies: {loadBalancers/demo-public-lb/inboundNatRules/c: {frontendPort: 2202}}}}

- case: an extra port of the load balancer is not given out for SSH
  cluster: {networkSpec: {additionalAPIServerLBPorts: [{name: ssh, port: 22}]}}
  labels: {control-plane: ""}
  machine: {}
  expect: {bodies: {loadBalancers/demo-public-lb/inboundNatRules/vm: {frontendPort: 2201}}}

- case: with the gate it is behind the internal twin too
  gates: APIServerILB=true
  labels: {control-plane: ""}
  machine: {}
  expect:
    bodies:
      vm-nic:
        ipConfigurations/0/loadBalancerBackendAddressPools/*/id:
          - loadBalancers/demo-public-lb/backendAddressPools/demo-public-lb-backendPool
          - loadBalancers/demo-public-lb-internal/backendAddressPools/demo-public-lb-backendPool-internal

- case: a private control plane is behind its way out too
  cluster: {networkSpec: {apiServerLB: {type: Internal}, controlPlaneOutboundLB: {}}}
  labels: {control-plane: ""}
  machine: {}
  expect:
    bodies:
      vm-nic:
        ipConfigurations/0/loadBalancerBackendAddressPools/*/id:
          - loadBalancers/demo-outbound-lb/backendAddressPools/demo-outbound-lb-outboundBackendPool
          - loadBalancers/demo-internal-lb/backendAddressPools/demo-internal-lb-backendPool

- case: a healthy interface is never written, and a pool that it has left is reported
  labels: {control-plane: ""}
  machine: {}
  then:
    - azure: {networkInterfaces/vm-nic: {properties: {enableIPForwarding: true, ipConfigurations: [{name: pipConfig}]}}}
      machine: {}
      expect:
        notes: [is not in backend pool demo-public-lb-backendPool]
        fates: {reported: [vm-nic]}
