// Package cluster gives tests a real Kubernetes: the shared one that E2E_KUBECONFIG names, or a lab of
// their own. It never reads the user's default kubeconfig.
package cluster

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Cluster is a throwaway cluster, reached as its administrator and without a cache.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Client     client.Client
	Clientset  *kubernetes.Clientset
}

// Shared returns the cluster that E2E_KUBECONFIG names.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	kubeconfig := os.Getenv("E2E_KUBECONFIG")
	if kubeconfig == "" {
		unavailable(t, "E2E_KUBECONFIG names no cluster; internal/e2e/run starts one")
	}
	return connect(t, kubeconfig)
}

// unavailable skips a test that lacks its cluster, except in CI, where that is a failure.
func unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

func connect(t testing.TB, kubeconfig string) *Cluster {
	t.Helper()
	log.SetLogger(logr.Discard())
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	require.NoError(t, err)
	c := &Cluster{Kubeconfig: kubeconfig}
	c.Config, err = clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	require.NoError(t, err)
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	c.Client, err = client.New(c.Config, client.Options{})
	require.NoError(t, err)
	c.Clientset, err = kubernetes.NewForConfig(c.Config)
	require.NoError(t, err)
	return c
}

// Version returns the API server's version, such as "v1.34.3".
func (c *Cluster) Version(t testing.TB) string {
	t.Helper()
	info, err := c.Clientset.Discovery().ServerVersion()
	require.NoError(t, err)
	return info.GitVersion
}

// Namespace creates a namespace that is ready for pods, and deletes it after the test.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"}}
	require.NoError(t, c.Client.Create(t.Context(), namespace))
	t.Cleanup(func() { require.NoError(t, client.IgnoreNotFound(c.Client.Delete(context.Background(), namespace))) })
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), account)))
	return namespace.Name
}

// Node returns a node that is Ready, for a test that needs a kubelet.
func (c *Cluster) Node(t testing.TB) *corev1.Node {
	t.Helper()
	var nodes corev1.NodeList
	require.NoError(t, c.Client.List(t.Context(), &nodes))
	for i, node := range nodes.Items {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
				return &nodes.Items[i]
			}
		}
	}
	unavailable(t, "the cluster has no node that is Ready")
	return nil
}

// Image returns one of two different images, 1 or 2, that hold a busybox shell. They are the lab's, unless
// E2E_IMAGE_1 and E2E_IMAGE_2 name others.
func Image(which string) string {
	if image := os.Getenv("E2E_IMAGE_" + which); image != "" {
		return image
	}
	return "localhost/sleep:" + which
}

// Await polls until done holds. Its limit is generous, since an emulated node is slow.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 4*time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	require.NoError(t, err, "waiting until %s", what)
}
