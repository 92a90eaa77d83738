//go:build e2e

package specs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlcluster "sigs.k8s.io/cluster-api/cmd/clusterctl/client/cluster"
	"sigs.k8s.io/cluster-api/test/framework"
)

const (
	core           = "cluster.x-k8s.io/v1beta2"
	infrastructure = "infrastructure.cluster.x-k8s.io/v1beta1"

	clusterFinalizer      = "azurecluster.infrastructure.cluster.x-k8s.io"
	controlPlaneFinalizer = "azuremanagedcontrolplane.infrastructure.cluster.x-k8s.io"
)

type (
	ownerCheck    = func(types.NamespacedName, []metav1.OwnerReference) error
	finalizerList = func(types.NamespacedName) []string
)

// expectedMetadata is what a cluster's objects must have, by kind, beyond the rules for Cluster API's
// core kinds.
type expectedMetadata struct {
	// The cluster must have an object of each of these kinds. An unknown kind fails the check.
	owners map[string]ownerCheck
	// A kind that is not here must have no finalizer.
	finalizers map[string]string
	// The finalizer of the object that uses the AzureClusterIdentity, and has the Cluster's name.
	identityUser string
}

var kubeadmMetadata = expectedMetadata{
	owners: map[string]ownerCheck{
		"AzureClusterIdentity":    ownedBy(),
		"AzureCluster":            ownedBy(owner(core, "Cluster")),
		"AzureMachineTemplate":    ownedBy(owner(core, "Cluster")),
		"AzureMachine":            ownedBy(controller(core, "Machine")),
		"AzureMachinePool":        ownedBy(controller(core, "MachinePool")),
		"AzureMachinePoolMachine": ownedBy(controller(core, "Machine"), owner(infrastructure, "AzureMachinePool")),
		"KubeadmControlPlane":     framework.KubeadmControlPlaneOwnerReferenceAssertions(false)["KubeadmControlPlane"],
		"KubeadmConfigTemplate":   framework.KubeadmBootstrapOwnerReferenceAssertions["KubeadmConfigTemplate"],
		// Cluster API's own rule assumes that a pool comes from a ClusterClass.
		"KubeadmConfig": func(name types.NamespacedName, owners []metav1.OwnerReference) error {
			if strings.HasSuffix(name.Name, "-mp-0") {
				return framework.HasExactOwners(owners, controller(core, "MachinePool"))
			}
			return framework.HasExactOwners(owners, controller(core, "Machine"))
		},
		"Secret": func(name types.NamespacedName, owners []metav1.OwnerReference) error {
			switch {
			case strings.HasSuffix(name.Name, "-mp-0-azure-json"):
				return framework.HasExactOwners(owners, controller(infrastructure, "AzureMachinePool"))
			case strings.HasSuffix(name.Name, "-azure-json"):
				return framework.HasExactOwners(owners, controller(infrastructure, "AzureMachineTemplate"))
			default:
				return framework.KubernetesReferenceAssertions["Secret"](name, owners)
			}
		},
	},
	finalizers: map[string]string{
		"AzureCluster":            clusterFinalizer,
		"AzureMachine":            "azuremachine.infrastructure.cluster.x-k8s.io",
		"AzureMachinePool":        clusterv1.MachinePoolFinalizer,
		"AzureMachinePoolMachine": "azuremachinepoolmachine.infrastructure.cluster.x-k8s.io",
	},
	identityUser: clusterFinalizer,
}

var aksMetadata = expectedMetadata{
	owners: map[string]ownerCheck{
		"AzureClusterIdentity":     ownedBy(),
		"AzureManagedCluster":      ownedBy(owner(core, "Cluster")),
		"AzureManagedControlPlane": ownedBy(owner(core, "Cluster")),
		"AzureManagedMachinePool":  ownedBy(controller(core, "MachinePool")),
		// The kubeconfig and the CA.
		"Secret": ownedBy(controller(infrastructure, "AzureManagedControlPlane")),
		// The OIDC issuer's URL.
		"ConfigMap": ownedBy(controller(infrastructure, "AzureManagedControlPlane")),
	},
	finalizers: map[string]string{
		"AzureManagedControlPlane": controlPlaneFinalizer,
		"AzureManagedMachinePool":  clusterFinalizer,
	},
	identityUser: controlPlaneFinalizer,
}

// validate removes every owner reference and finalizer of a running cluster, and requires that they
// come back, and that nothing is written afterwards.
func (expected expectedMetadata) validate(proxy framework.ClusterProxy, namespace, cluster string) {
	// The owner graph also has the Secrets of the provider's namespace.
	inNamespace := func(object unstructured.Unstructured) bool { return object.GetNamespace() == namespace }

	By("Checking that every expected kind exists")
	Eventually(func() ([]string, error) {
		graph, err := clusterctlcluster.GetOwnerGraph(ctx, namespace, proxy.GetKubeconfigPath(), inNamespace)
		var kinds []string
		for _, node := range graph {
			kinds = append(kinds, node.Object.Kind)
		}
		return kinds, err
	}).Should(ContainElements(slices.Collect(maps.Keys(expected.owners))))

	owners := []map[string]ownerCheck{
		framework.CoreOwnerReferenceAssertion, framework.ExpOwnerReferenceAssertions, expected.owners,
	}
	framework.ValidateOwnerReferencesResilience(ctx, proxy, namespace, cluster, inNamespace, owners...)
	framework.ValidateOwnerReferencesOnUpdate(ctx, proxy, namespace, cluster, inNamespace, owners...)

	user := sha256.Sum224([]byte(namespace + "-" + cluster))
	finalizers := map[string]finalizerList{"AzureClusterIdentity": only(fmt.Sprintf("%s/%x", expected.identityUser, user))}
	for kind, finalizer := range expected.finalizers {
		finalizers[kind] = only(finalizer)
	}
	framework.ValidateFinalizersResilience(ctx, proxy, namespace, cluster, inNamespace,
		framework.CoreFinalizersAssertionWithLegacyClusters, framework.ExpFinalizersAssertion,
		framework.KubeadmControlPlaneFinalizersAssertion, finalizers)

	framework.ValidateResourceVersionStable(ctx, framework.ValidateResourceVersionStableInput{
		ClusterProxy:             proxy,
		Namespace:                namespace,
		OwnerGraphFilterFunction: inNamespace,
		// Each asks for about a minute without a write. Together they span a resync of Cluster API's
		// core manager, and several of the provider.
		WaitToBecomeStable: []any{patience, "15s"},
		WaitToRemainStable: []any{"70s", "20s"},
	})
}

func owner(apiVersion, kind string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind}
}

func controller(apiVersion, kind string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Controller: new(true)}
}

func ownedBy(expected ...metav1.OwnerReference) ownerCheck {
	return func(_ types.NamespacedName, owners []metav1.OwnerReference) error {
		return framework.HasExactOwners(owners, expected...)
	}
}

func only(finalizer string) finalizerList {
	return func(types.NamespacedName) []string { return []string{finalizer} }
}
