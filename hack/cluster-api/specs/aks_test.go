//go:build e2e

package specs

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
)

// QuickStartSpec expects a KubeadmControlPlane and Machines, so AKS gets the same checks here.
var _ = Describe("AKS", func() {
	It("Should restore owner references and finalizers, and then write nothing", func() {
		namespace, cancelWatches := framework.SetupSpecNamespace(ctx, "aks", management, artifacts, nil)
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: namespace.Name}}
		DeferCleanup(func() {
			framework.DumpSpecResourcesAndCleanup(ctx, "aks", management, clusterctlConfig, artifacts,
				namespace, cancelWatches, cluster, config.GetIntervals, false)
		})

		By("Creating an AKS cluster")
		template := clusterctl.ConfigCluster(ctx, clusterctl.ConfigClusterInput{
			LogFolder:                filepath.Join(artifacts, "clusters", management.GetName()),
			ClusterctlConfigPath:     clusterctlConfig,
			KubeconfigPath:           management.GetKubeconfigPath(),
			Flavor:                   "aks",
			Namespace:                cluster.Namespace,
			ClusterName:              cluster.Name,
			KubernetesVersion:        config.MustGetVariable(e2e.KubernetesVersion),
			ControlPlaneMachineCount: new(int64(1)),
			WorkerMachineCount:       new(int64(1)),
		})
		Expect(management.Create(ctx, template)).To(Succeed())
		framework.DiscoveryAndWaitForMachinePools(ctx, framework.DiscoveryAndWaitForMachinePoolsInput{
			Getter:  management.GetClient(),
			Lister:  management.GetClient(),
			Cluster: cluster,
		})

		aksMetadata.validate(management, cluster.Namespace, cluster.Name)
		framework.VerifyClusterAvailable(ctx, framework.VerifyClusterAvailableInput{
			Getter:    management.GetClient(),
			Namespace: cluster.Namespace,
			Name:      cluster.Name,
		})
	})
})
