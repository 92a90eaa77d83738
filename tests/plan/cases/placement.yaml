# A machine's name, zone and size. tests/plan/cases.rs describes the format.
- case: every name follows from the VM's
  name: worker
  machine: {allocatePublicIP: true, dataDisks: [{nameSuffix: data, diskSizeGB: 8}]}
  expect:
    made: {everything: [worker, worker-nic, pip-worker]}
    bodies:
      worker:
        osProfile/computerName: worker
        storageProfile/osDisk/name: worker_OSDisk
        storageProfile/dataDisks/*/name: [worker_data]
    spec: {providerID: "azure://virtualMachines/worker", networkInterfaces/0/subnetName: demo-node-subnet}

- case: the provider id has the group in lower case, as the Node's has
  cluster: {resourceGroup: Prod-RG}
  machine: {}
  expect:
    spec: {providerID: "azure://prod-rg:virtualMachines/vm"}

- case: a long name is shortened for Windows
  name: mycluster-md-win-abcde
  machine: {osDisk: {osType: Windows}}
  expect:
    made: {everything: [mycluster-abcde, mycluster-abcde-nic]}

- case: and not for Linux
  name: mycluster-md-lin-abcde
  machine: {}
  expect:
    made: {virtualMachines: [mycluster-md-lin-abcde]}

- case: the machine's tags win over the cluster's, also on its public IP
  cluster: {additionalTags: {team: a, env: test}}
  machine: {additionalTags: {Team: b}, allocatePublicIP: true}
  expect:
    bodies:
      vm:
        tags:
          sigs.k8s.io_cluster-api-provider-azure_cluster_demo: owned
          sigs.k8s.io_cluster-api-provider-azure_role: node
          kubernetes.io_cluster_demo: owned
          Name: vm
          Team: b
          env: test
      vm-nic: {tags/Team: b, tags/sigs.k8s.io_cluster-api-provider-azure_role: null}
      pip-vm:
        tags: {sigs.k8s.io_cluster-api-provider-azure_cluster_demo: owned, Name: pip-vm, Team: b, env: test}

- case: the zone is the AzureMachine's, and a public address is in all
  machine: {failureDomain: "2", allocatePublicIP: true}
  expect:
    bodies:
      vm: {zones: ["2"]}
      pip-vm: {zones: ["1", "2", "3"], dnsSettings: null}
    status: {failureDomain: "2"}

- case: unless the Machine names another
  zone: "3"
  machine: {failureDomain: "2"}
  expect:
    notes: [spec.failureDomain 2 is not applied]
    bodies:
      vm: {zones: ["3"]}

- case: where there are zones there is no availability set
  machine: {}
  labels: {deployment-name: md}
  expect:
    bodies:
      vm: {zones: null, availabilitySet: null}

- case: elsewhere each group of machines has one
  cluster: &zoneless {location: westcentralus}
  machine: {}
  labels: {control-plane: "", deployment-name: md}
  expect:
    bodies:
      vm: {availabilitySet/id: availabilitySets/demo_control-plane-as}
      demo_control-plane-as: {sku/name: Aligned, platformFaultDomainCount: 2}
  then:
    - {name: a, machine: {}, labels: {deployment-name: md, set-name: ms}, expect: {made: {availabilitySets: [demo_md-as]}}}
    - {name: b, machine: {}, labels: {set-name: ms}, expect: {made: {availabilitySets: [demo_ms-as]}}}
    - {name: c, machine: {}, labels: {}, expect: {made: {availabilitySets: []}}}

- case: but not a machine that Azure would refuse in one
  cluster: *zoneless
  labels: {deployment-name: md}
  machine: {spotVMOptions: {}}
  expect: {made: {everything: [vm, vm-nic]}}
  then:
    - name: in-a-scale-set
      machine: {virtualMachineScaleSetID: "azure://$GROUP/Microsoft.Compute/virtualMachineScaleSets/flex"}
      expect:
        bodies:
          in-a-scale-set: {virtualMachineScaleSet/id: virtualMachineScaleSets/flex, availabilitySet: null}
    - name: reserved
      machine: {capacityReservationGroupID: $GROUP/Microsoft.Compute/capacityReservationGroups/a}
      expect: {bodies: {reserved: {availabilitySet: null}}}
    - name: ultra
      machine: &ultra {dataDisks: [{nameSuffix: a, diskSizeGB: 8, managedDisk: {storageAccountType: UltraSSD_LRS}}]}
      expect: {bodies: {ultra: {availabilitySet: null}}}

- case: a spot machine's price is a quantity, and an ephemeral one is deleted on eviction
  machine: {spotVMOptions: {maxPrice: 40m}}
  expect:
    bodies:
      vm: {priority: Spot, evictionPolicy: Deallocate, billingProfile: {maxPrice: 0.04}}
  then:
    - name: ephemeral
      machine: {spotVMOptions: {}, osDisk: {diffDiskSettings: {option: Local}}}
      expect:
        bodies:
          ephemeral: {priority: Spot, evictionPolicy: Delete, billingProfile: null}

- case: a size that cannot be had is explained before anything is made
  machine: {vmSize: Standard_D9000, allocatePublicIP: true}
  expect:
    problems: ["SizeNotAvailable: spec.vmSize Standard_D9000 is not offered in westeurope"]
    made: &nothing {everything: []}
  then:
    - machine: {vmSize: Standard_NV8as_v4}
      expect: {problems: [is not available to this subscription], made: *nothing}
    - machine: {vmSize: Standard_M8-2ms}
      zone: "3"
      expect: {problems: ["is not available in zone 3 of westeurope, only in 1, 2"], made: *nothing}
    - machine: {vmSize: Standard_H8}
      expect: {problems: [or any other zone of westeurope], made: *nothing}
    - machine: {vmSize: Standard_D1_v2}
      expect: {problems: [lacks the 2 vCPUs and 2 GB], made: *nothing}
    - machine: {vmSize: Standard_B2ts_v2}
      expect: {problems: [lacks the 2 vCPUs and 2 GB], made: *nothing}
    # Memory is rounded, and the case of a name does not matter.
    - machine: {vmSize: standard_a2}
      expect: {made: {virtualMachines: [vm]}}

- case: all that a size lacks is named at once
  machine:
    vmSize: Standard_A2_v2
    osDisk: {diffDiskSettings: {option: Local}}
    securityProfile: {encryptionAtHost: true, securityType: TrustedLaunch}
    acceleratedNetworking: true
  expect:
    problems:
      - "lacks ephemeral OS disks (spec.osDisk.diffDiskSettings), and encryption at host
        (spec.securityProfile.encryptionAtHost), and trusted launch (spec.securityProfile.securityType), and
        accelerated networking (spec.networkInterfaces). Choose another size."
    made: *nothing

- case: a confidential machine needs such a size
  machine:
    securityProfile: {securityType: ConfidentialVM, uefiSettings: {vTpmEnabled: true}}
    osDisk: {managedDisk: {storageAccountType: Premium_LRS, securityProfile: {securityEncryptionType: VMGuestStateOnly}}}
  expect: {problems: [lacks confidential computing], made: *nothing}

- case: ultra disks go by zone
  zone: "3"
  machine: *ultra
  expect: {problems: [lacks UltraSSD_LRS disks], made: *nothing}
  then:
    - {zone: "", machine: {}, expect: {problems: [lacks UltraSSD_LRS disks], made: *nothing}}
    - {zone: "2", machine: {}, expect: {bodies: {vm: {additionalCapabilities: {ultraSSDEnabled: true}}}}}

- case: premium disks need a size with premium storage
  machine: {vmSize: Standard_A2_v2, osDisk: {managedDisk: {storageAccountType: Premium_LRS}}}
  expect: {problems: [lacks premium storage], made: *nothing}
  then:
    - name: standard
      machine: {vmSize: Standard_A2_v2, osDisk: {managedDisk: {storageAccountType: StandardSSD_LRS}}}
      expect: {made: {virtualMachines: [standard]}}

- case: a size holds only so many interfaces and disks
  machine:
    networkInterfaces: [&nic {subnetName: demo-node-subnet}, *nic, *nic]
    dataDisks:
      - {nameSuffix: a, diskSizeGB: 8}
      - {nameSuffix: b, diskSizeGB: 8}
      - {nameSuffix: c, diskSizeGB: 8}
      - {nameSuffix: d, diskSizeGB: 8}
      - {nameSuffix: e, diskSizeGB: 8}
  expect:
    problems: ["lacks room for 5 data disks (spec.dataDisks), and room for 3 NICs (spec.networkInterfaces)"]
    made: *nothing

- case: a template tells the autoscaler what a node would be
  template: {}
  expect:
    status:
      capacity: {cpu: "2", memory: 8Gi}
      nodeInfo: {architecture: amd64, operatingSystem: linux}
  then:
    - {template: {vmSize: Standard_D1_v2}, expect: {status: {capacity/memory: 3584Mi}}}
    - {template: {vmSize: Standard_M8-2ms}, expect: {status: {capacity: {cpu: "8", memory: 224000Mi}}}}
    - template: {vmSize: Standard_D2ps_v5, osDisk: {osType: Windows}}
      expect: {status: {nodeInfo: {architecture: arm64, operatingSystem: windows}}}
    - template: {vmSize: Standard_D9000}
      expect: {problems: ["SizeNotAvailable: spec.template.spec.vmSize Standard_D9000"]}
