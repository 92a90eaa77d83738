//! The members of a virtual machine's body.

const HEAD: &str = "
resources ro  managedBy ro  zones [ str ]
plan { name! str  publisher! str  product! str  promotionCode str }
extendedLocation { name! str  type! EdgeZone }
identity { type! str  userAssignedIdentities any  principalId ro  tenantId ro }
properties! {
    provisioningState ro  instanceView ro  vmId ro  timeCreated ro
    hardwareProfile! { vmSize! str  vmSizeProperties { vCPUsAvailable int  vCPUsPerCore int } }
    networkProfile! {
        networkInterfaces! [ { id! str  properties { primary bool  deleteOption Delete|Detach } } ]
    }
    additionalCapabilities { ultraSSDEnabled bool  hibernationEnabled bool }
    securityProfile {
        securityType TrustedLaunch|ConfidentialVM|Standard
        uefiSettings { secureBootEnabled bool  vTpmEnabled bool }
        encryptionAtHost bool  encryptionIdentity any  proxyAgentSettings any
    }
    diagnosticsProfile { bootDiagnostics { enabled bool  storageUri str } }
    availabilitySet @availabilitySets
    virtualMachineScaleSet @virtualMachineScaleSets
    proximityPlacementGroup @proximityPlacementGroups
    host @hostGroups/hosts
    hostGroup @hostGroups
    capacityReservation { capacityReservationGroup @capacityReservationGroups }
    priority Regular|Low|Spot  evictionPolicy Deallocate|Delete  billingProfile { maxPrice num }
    licenseType str  extensionsTimeBudget str  platformFaultDomain int  userData str
    scheduledEventsProfile any  scheduledEventsPolicy any  applicationProfile any
    osProfile {
        computerName str  adminUsername str  adminPassword str  customData str
        allowExtensionOperations bool  requireGuestProvisionSignal bool  secrets [ any ]
        linuxConfiguration {
            disablePasswordAuthentication bool  provisionVMAgent bool
            enableVMAgentPlatformUpdates bool  patchSettings any
            ssh { publicKeys [ { path! str  keyData! str } ] }
        }
        windowsConfiguration {
            provisionVMAgent bool  enableAutomaticUpdates bool  timeZone str  patchSettings any
            enableVMAgentPlatformUpdates ro  additionalUnattendContent [ any ]  winRM any
        }
    }
    storageProfile! {
        diskControllerType SCSI|NVMe
        imageReference {
            publisher str  offer str  sku str  version str  exactVersion ro
            id str  sharedGalleryImageId str  communityGalleryImageId str
        }
        osDisk {
            osType Windows|Linux  encryptionSettings any
            diffDiskSettings { option! Local  placement CacheDisk|ResourceDisk|NvmeDisk }";

/// What the OS disk and the data disks have in common.
const DISK: &str = "
            name str  diskSizeGB int  writeAcceleratorEnabled bool
            createOption! FromImage|Empty|Attach
            caching None|ReadOnly|ReadWrite  deleteOption Delete|Detach
            managedDisk {
                id str  diskEncryptionSet @diskEncryptionSets
                securityProfile {
                    securityEncryptionType VMGuestStateOnly|DiskWithVMGuestState|NonPersistedTPM
                    diskEncryptionSet @diskEncryptionSets
                }
                storageAccountType";

const DATA_DISKS: &str = "
            }
        }
        dataDisks [ {
            lun! int  toBeDetached bool  detachOption ForceDetach
            diskIOPSReadWrite ro  diskMBpsReadWrite ro";

pub const DISK_SKUS: &str = "Standard_LRS|Premium_LRS|StandardSSD_LRS|UltraSSD_LRS|Premium_ZRS|StandardSSD_ZRS|PremiumV2_LRS";

pub const SHAPE: &[&str] = &[
    HEAD,
    DISK,
    DISK_SKUS,
    DATA_DISKS,
    DISK,
    DISK_SKUS,
    "} } ] } }",
];
