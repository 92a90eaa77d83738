# azure.json. Its order and layout are in the golden plans. tests/plan/cases.rs describes the format.
- case: a machine without an identity gets the cluster's password, less its line end
  machine: {}
  expect:
    azureJson:
      tenantId: tenant
      aadClientId: client
      aadClientSecret: secret of default/demo
      useManagedIdentityExtension: false
      userAssignedIdentityID: null

- case: any other proof stays with the manager
  identity: {}
  expect: &no-secret {azureJson: {tenantId: $UUID, aadClientId: $UUID, aadClientSecret: null}}
  then:
    - {identity: {type: UserAssignedMSI}, expect: *no-secret}
    - {identity: {type: ServicePrincipalCertificate, clientSecret: {name: a, namespace: a}}, expect: *no-secret}
    - {identity: {type: ServicePrincipalCertificate, certPath: /a}, expect: *no-secret}
    - {identity: {type: UserAssignedIdentityCredential, userAssignedIdentityCredentialsPath: /a}, expect: *no-secret}

- case: a machine with an identity gets no password
  machine: {identity: SystemAssigned}
  expect:
    azureJson: {aadClientId: null, aadClientSecret: null, useManagedIdentityExtension: true, userAssignedIdentityID: null}
  then:
    - name: assigned
      machine:
        identity: UserAssigned
        userAssignedIdentities:
          - providerID: $GROUP/Microsoft.ManagedIdentity/userAssignedIdentities/first
          - providerID: $GROUP/Microsoft.ManagedIdentity/userAssignedIdentities/another
      expect:
        azureJson: {aadClientSecret: null, useManagedIdentityExtension: true, userAssignedIdentityID: client-of-first}

- case: it names the first subnet of workers, whichever the machine is in
  cluster:
    networkSpec:
      subnets:
        - {name: cp, role: control-plane}
        - {name: a, role: node, securityGroup: {name: guard}, routeTable: {name: routes}}
        - {name: b, role: node}
  machine: {subnetName: b}
  expect:
    azureJson:
      {subnetName: a, securityGroupName: guard, routeTableName: routes, routeTableResourceGroup: null,
       loadBalancerName: "", subscriptionId: $UUID, vmType: vmss, enableVmssFlexNodes: true}

- case: flexible scale sets follow the gate
  gates: MachinePool=false
  expect: {azureJson: {enableVmssFlexNodes: null}}

- case: overrides become numbers, the default limit stands at the top, and the last of a name counts
  cluster:
    cloudProviderConfigOverrides:
      rateLimits:
        - {name: routeRateLimit, config: {cloudProviderRateLimitBucket: 1}}
        - {name: defaultRateLimit, config: {cloudProviderRateLimit: true, cloudProviderRateLimitQPS: 1500m}}
        - {name: routeRateLimit, config: {cloudProviderRateLimitQPSWrite: "2", cloudProviderRateLimitQPS: 0}}
      backOffs: {cloudProviderBackoff: true, cloudProviderBackoffJitter: "0.1"}
  expect:
    warned: ["rateLimits[2].name"]
    azureJson:
      cloudProviderRateLimit: true
      cloudProviderRateLimitQPS: 1.5
      defaultRateLimit: null
      routeRateLimit: {cloudProviderRateLimitQPSWrite: 2}
      cloudProviderBackoff: true
      cloudProviderBackoffJitter: 0.1
      cloudProviderBackoffRetries: null
