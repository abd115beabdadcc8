package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Lab is a cluster that one test has to itself.
type Lab struct {
	*Cluster
	script string
	port   int
}

// LabOptions say how a lab differs from the default one.
type LabOptions struct {
	Version     string   // such as "1.33.4"
	Controllers string   // kube-controller-manager's --controllers
	Flags       []string // for kube-apiserver
}

// StartLab starts a cluster without nodes, and stops it after the test. It needs E2E_LAB to name the lab
// script, as internal/e2e/run does unless it is given a cluster.
func StartLab(t testing.TB, options LabOptions) *Lab {
	t.Helper()
	lab := &Lab{script: os.Getenv("E2E_LAB")}
	if lab.script == "" {
		unavailable(t, "this test starts a cluster of its own, and E2E_LAB does not name the lab script")
	}
	lab.port = freePorts(t, 3)
	t.Cleanup(func() { require.NoError(t, lab.run(nil, "down")) })
	env := []string{"LAB_VERSION=" + options.Version, "LAB_CONTROLLERS=" + options.Controllers}
	require.NoError(t, lab.run(env, append([]string{"up"}, options.Flags...)...))
	lab.Cluster = connect(t, filepath.Join(os.TempDir(), "k8s-lab-"+strconv.Itoa(lab.port), "kubeconfig"))
	return lab
}

// NodeOptions describe a node of a lab.
type NodeOptions struct {
	Name            string
	MemoryMiB, CPUs int
	Config          string   // further KubeletConfiguration keys, as YAML
	Env             []string // settings of the lab script, such as "LAB_KUBELET_FLAGS=--max-pods=20"
}

// StartNode boots a node with a real kubelet and waits until it is Ready.
func (l *Lab) StartNode(t testing.TB, node NodeOptions) {
	t.Helper()
	config := filepath.Join(t.TempDir(), "kubelet.yaml")
	require.NoError(t, os.WriteFile(config, []byte(node.Config), 0o600))
	require.NoError(t, l.run(node.Env, "node", node.Name, strconv.Itoa(node.MemoryMiB), strconv.Itoa(node.CPUs), config))
}

func (l *Lab) run(env []string, args ...string) error {
	command := exec.Command(l.script, args...)
	command.Env = append(append(os.Environ(), "LAB_PORT="+strconv.Itoa(l.port)), env...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("lab %v: %w\n%s", args, err, output)
	}
	return nil
}

// freePorts returns the first of n free ports in a row, below the range that the kernel hands out.
func freePorts(t testing.TB, n int) int {
	t.Helper()
search:
	for range 100 {
		first := 20000 + n*rand.IntN(10000/n)
		for port := first; port < first+n; port++ {
			listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil {
				continue search
			}
			require.NoError(t, listener.Close())
		}
		return first
	}
	t.Fatal("no free ports on loopback")
	return 0
}
