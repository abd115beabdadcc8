// Package operator_test runs the binary of examples/operator under its generated role. All of its requests pass
// through a proxy, which counts them, fails them and kills the process.
package operator_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

const source = "../../../examples/operator"

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "operator")
	if err == nil {
		err = v1alpha1.AddToScheme(scheme.Scheme)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	binary = filepath.Join(dir, "operator")
	m.Run()
	_ = os.RemoveAll(dir)
}

var build = sync.OnceValue(func() error {
	if output, err := exec.Command("go", "build", "-C", source, "-o", binary, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

// install builds the operator and gives the cluster its CRDs.
func install(t *testing.T, c *cluster.Cluster) *cluster.Cluster {
	t.Helper()
	require.NoError(t, build())
	for _, name := range []string{"databases", "podsets", "machinetypes"} {
		crd := &unstructured.Unstructured{}
		read(t, "crd/reconcilekit.example.com_"+name+".yaml", &crd.Object)
		require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), crd)))
	}
	cluster.Await(t, "the custom resources are served", func() bool {
		return c.Client.List(t.Context(), &v1alpha1.PodSetList{}) == nil && c.Client.List(t.Context(), &v1alpha1.MachineTypeList{}) == nil &&
			c.Client.List(t.Context(), &v1alpha1.DatabaseList{}) == nil
	})
	for _, kind := range []string{"Database", "PodSet"} {
		c.AwaitOwnerKind(t, v1alpha1.GroupVersion.WithKind(kind))
	}
	return c
}

func read(t *testing.T, config string, into any) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(source, "config", config))
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(text, into))
}

// together runs all scenarios at once. They mostly wait, so t.Parallel's limit of one for each core is too low.
func together(t *testing.T, scenarios map[string]func(*testing.T)) {
	var group sync.WaitGroup
	for name, scenario := range scenarios {
		group.Go(func() { t.Run(name, scenario) })
	}
	group.Wait()
}
