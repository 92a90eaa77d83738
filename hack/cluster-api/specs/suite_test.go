//go:build e2e

// Package specs runs Cluster API's own end-to-end specs, unmodified, against a sandbox that
// hack/e2e-specs.sh has started.
package specs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// The upgrade goes from this version to the sandbox's.
	olderKubernetes = "v1.33.6"
	patience        = 10 * time.Minute
	pollInterval    = 3 * time.Second
)

var (
	sandbox = flag.String("sandbox", "", "the directory of the running sandbox")
	ctx     = context.Background()

	config           *clusterctl.E2EConfig
	clusterctlConfig string
	management       framework.ClusterProxy
	artifacts        string
	resourcesAtFirst []string
)

func TestSpecs(t *testing.T) {
	// The specs create and delete clusters, and without a kubeconfig they would use ~/.kube/config.
	if *sandbox == "" || !strings.HasPrefix(os.Getenv("KUBECONFIG"), *sandbox+"/") {
		t.Fatal("KUBECONFIG is not that of the sandbox in -sandbox. Run hack/e2e-specs.sh.")
	}
	ctrllog.SetLogger(GinkgoLogr)
	// Some specs pass no intervals when they wait for a machine pool.
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(pollInterval)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cluster API's specs")
}

// The first function runs once, and the second in each process.
var _ = SynchronizedBeforeSuite(func() {
	resourcesAtFirst = azureResources()
}, func() {
	scheme := runtime.NewScheme()
	framework.TryAddDefaultSchemes(scheme)
	management = framework.NewClusterProxy("sandbox", os.Getenv("KUBECONFIG"), scheme)
	clusterctlConfig = filepath.Join(*sandbox, "state/clusterctl/clusterctl.yaml")
	artifacts = filepath.Join(*sandbox, "artifacts")
	version := os.Getenv(e2e.KubernetesVersion)
	// It has no intervals, so each wait takes the defaults above.
	config = &clusterctl.E2EConfig{Variables: map[string]string{
		e2e.KubernetesVersion:            version,
		e2e.KubernetesVersionUpgradeFrom: olderKubernetes,
		e2e.KubernetesVersionUpgradeTo:   version,
	}}
})

var _ = SynchronizedAfterSuite(func() {}, func() {
	Expect(azureResources()).To(ConsistOf(resourcesAtFirst), "Azure must hold what it held at first")
	refused, err := os.ReadFile(filepath.Join(*sandbox, "logs/refused.log"))
	Expect(string(refused), err).To(BeEmpty(), "Nothing may ask for a host outside the sandbox")
})

// azureResources returns the ID of every resource group and top-level resource in simulated Azure.
func azureResources() []string {
	ca, err := os.ReadFile(os.Getenv("AZURE_SIM_CA"))
	Expect(err).NotTo(HaveOccurred())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
		Timeout:   patience,
	}
	response, err := client.Get(os.Getenv("AZURE_SIM_URL") + "/_sim/resources")
	Expect(response, err).To(HaveHTTPStatus(http.StatusOK))
	defer response.Body.Close()

	var resources []struct{ ID string }
	Expect(json.NewDecoder(response.Body).Decode(&resources)).To(Succeed())
	var ids []string
	for _, resource := range resources {
		ids = append(ids, resource.ID)
	}
	return ids
}
