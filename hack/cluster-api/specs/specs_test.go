//go:build e2e

package specs

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("QuickStart", func() {
	e2e.QuickStartSpec(ctx, func() e2e.QuickStartSpecInput {
		return e2e.QuickStartSpecInput{
			E2EConfig:               config,
			ClusterctlConfigPath:    clusterctlConfig,
			BootstrapClusterProxy:   management,
			ArtifactFolder:          artifacts,
			Flavor:                  new("with-pool"),
			PostMachinesProvisioned: kubeadmMetadata.validate,
		}
	})
})

var _ = Describe("MachineDeploymentScale", func() {
	e2e.MachineDeploymentScaleSpec(ctx, func() e2e.MachineDeploymentScaleSpecInput {
		return e2e.MachineDeploymentScaleSpecInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
		}
	})
})

var _ = Describe("MachineDeploymentRemediation", func() {
	e2e.MachineDeploymentRemediationSpec(ctx, func() e2e.MachineDeploymentRemediationSpecInput {
		return e2e.MachineDeploymentRemediationSpecInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
			Flavor:                new("remediation"),
		}
	})
})

var _ = Describe("MachinePool", func() {
	e2e.MachinePoolSpec(ctx, func() e2e.MachinePoolInput {
		return e2e.MachinePoolInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
			Flavor:                new("machinepool"),
		}
	})
})

var _ = Describe("KCPAndMachineDeploymentRollout", func() {
	e2e.KCPAndMachineDeploymentRolloutSpec(ctx, func() e2e.KCPAndMachineDeploymentRolloutSpecInput {
		return e2e.KCPAndMachineDeploymentRolloutSpecInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
			Flavor:                "taints",
		}
	})
})

var _ = Describe("ClusterUpgradeConformance", func() {
	e2e.ClusterUpgradeConformanceSpec(ctx, func() e2e.ClusterUpgradeConformanceSpecInput {
		return e2e.ClusterUpgradeConformanceSpecInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
			Flavor:                new("upgrade"),
			WorkerMachineCount:    new(int64(1)),
			// Kubernetes' conformance tests need pods.
			SkipConformanceTests: true,
		}
	})
})

var _ = Describe("ClusterClassChanges", func() {
	e2e.ClusterClassChangesSpec(ctx, func() e2e.ClusterClassChangesSpecInput {
		return e2e.ClusterClassChangesSpecInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
			Flavor:                "topology",
			ModifyControlPlaneFields: map[string]any{
				"spec.kubeadmConfigSpec.verbosity": int64(2),
			},
			ModifyMachineDeploymentBootstrapConfigTemplateFields: map[string]any{
				"spec.template.spec.verbosity": int64(2),
			},
			ModifyMachineDeploymentInfrastructureMachineTemplateFields: map[string]any{
				"spec.template.spec.osDisk.diskSizeGB": int64(256),
			},
		}
	})
})

var _ = Describe("ClusterClassRollout", func() {
	e2e.ClusterClassRolloutSpec(ctx, func() e2e.ClusterClassRolloutSpecInput {
		return e2e.ClusterClassRolloutSpecInput{
			E2EConfig:                      config,
			ClusterctlConfigPath:           clusterctlConfig,
			BootstrapClusterProxy:          management,
			ArtifactFolder:                 artifacts,
			Flavor:                         "topology-taints",
			FilterMetadataBeforeValidation: withoutProviderAnnotations,
		}
	})
})

var _ = Describe("ClusterDeletion", func() {
	e2e.ClusterDeletionSpec(ctx, func() e2e.ClusterDeletionSpecInput {
		return e2e.ClusterDeletionSpecInput{
			E2EConfig:             config,
			ClusterctlConfigPath:  clusterctlConfig,
			BootstrapClusterProxy: management,
			ArtifactFolder:        artifacts,
			// No phase can have a MachinePool, which does not wait for its Machines to go.
			ClusterDeletionPhases: []e2e.ClusterDeletionPhase{
				deletionPhase("Machine", "MachineDeployment", "MachineSet"),
				deletionPhase("Machine", "KubeadmControlPlane"),
				deletionPhase("AzureCluster", "AzureCluster"),
			},
		}
	})
})

// withoutProviderAnnotations leaves the metadata that must come from the ClusterClass or the Cluster.
func withoutProviderAnnotations(object client.Object) clusterv1.ObjectMeta {
	annotations := maps.Clone(object.GetAnnotations())
	delete(annotations, "infrastructure.cluster.x-k8s.io/azure-ledger")
	delete(annotations, "clusterctl.cluster.x-k8s.io/block-move")
	delete(annotations, "cluster-api-provider-azure")
	return clusterv1.ObjectMeta{Labels: object.GetLabels(), Annotations: annotations}
}

// deletionPhase has the objects of these kinds, and their Machines. The spec holds up the deletion of
// those of the blocking kind.
func deletionPhase(blocking string, kinds ...string) e2e.ClusterDeletionPhase {
	isInPhase := func(owner metav1.OwnerReference) bool { return slices.Contains(kinds, owner.Kind) }
	return e2e.ClusterDeletionPhase{
		ObjectFilter: func(object corev1.ObjectReference, owners []metav1.OwnerReference) bool {
			if object.Kind == "Machine" {
				return slices.ContainsFunc(owners, isInPhase)
			}
			return slices.Contains(kinds, object.Kind)
		},
		BlockingObjectFilter: func(object corev1.ObjectReference, _ []metav1.OwnerReference) bool {
			return object.Kind == blocking
		},
	}
}
