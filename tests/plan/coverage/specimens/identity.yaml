# Specs of AzureClusterIdentities. The namespaces team-a and other both have the label team=a.
type: ServicePrincipal
clientID: $UUID
tenantID: $UUID
clientSecret: {name: secret-a, namespace: team-a}
allowedNamespaces: {list: [team-a]}
---
type: ServicePrincipalCertificate
clientID: $UUID
tenantID: $UUID
certPath: /certs/a
allowedNamespaces: {selector: {matchLabels: {team: a}}}
---
type: UserAssignedMSI
clientID: $UUID
tenantID: $UUID
resourceID: $GROUP/Microsoft.ManagedIdentity/userAssignedIdentities/manager-a
allowedNamespaces: {selector: {matchExpressions: [{key: team, operator: In, values: [a]}]}}
---
type: UserAssignedIdentityCredential
clientID: $UUID
tenantID: $UUID
userAssignedIdentityCredentialsPath: /credentials/a
userAssignedIdentityCredentialsCloudType: public
