package operator_test

import (
	"context"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// operator is the binary, working in a namespace of its own.
type operator struct {
	*cluster.Cluster
	t         *testing.T
	namespace string
	binary    string
	flags     []string
	proxy     *proxy
	role      *rbacv1.ClusterRole
	dir       string
	process   *exec.Cmd
}

// newOperator grants the generated role, less the rule for a resource if one is given. It starts nothing yet.
func newOperator(t *testing.T, c *cluster.Cluster, without string) *operator {
	t.Helper()
	o := &operator{Cluster: c, t: t, binary: binary, namespace: c.Namespace(t), dir: t.TempDir(), role: &rbacv1.ClusterRole{}, proxy: newProxy(t, c)}
	read(t, "rbac/role.yaml", o.role)
	o.role.Name = o.namespace
	o.role.Rules = slices.DeleteFunc(o.role.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, without) })
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "operator"}}
	o.create(account)
	o.create(o.role)
	o.create(&rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: o.namespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: o.role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: o.namespace, Name: account.Name}},
	})
	token := &authenticationv1.TokenRequest{}
	require.NoError(t, c.Client.SubResource("token").Create(t.Context(), account, token))

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: o.proxy.Certificate().Raw})
	require.NoError(t, clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"proxy": {Server: o.proxy.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*api.AuthInfo{"operator": {Token: token.Status.Token}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "proxy", AuthInfo: "operator"}},
		CurrentContext: "test",
	}, filepath.Join(o.dir, "kubeconfig")))

	t.Cleanup(func() {
		o.stop()
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(o.dir, "log"))
			writes := o.proxy.counts().writes
			t.Logf("last writes: %q\nend of the last process's log:\n%s", writes[max(len(writes)-30, 0):], log[max(len(log)-3000, 0):])
		}
	})
	return o
}

// start replaces the process, if there is one. The proxy kills the new one after its nth write, or never for 0.
func (o *operator) start(killAfter int) {
	o.t.Helper()
	o.stop()
	log, err := os.Create(filepath.Join(o.dir, "log"))
	require.NoError(o.t, err)
	o.process = exec.Command(o.binary, append([]string{
		"--kubeconfig", filepath.Join(o.dir, "kubeconfig"), "--namespace", o.namespace, "--max-cache-lag=3s",
		"--machine-types=false", "--databases=false", "--leader-elect=false", // a killed leader would hold its Lease
	}, o.flags...)...)
	o.process.Stderr = log
	require.NoError(o.t, o.process.Start())
	o.proxy.arm(o.process.Process, killAfter)
	require.NoError(o.t, log.Close())
}

func (o *operator) stop() {
	if o.process != nil {
		_ = o.process.Process.Kill()
		_ = o.process.Wait()
		o.process = nil
	}
}

// create makes an object as the administrator, and deletes it after the test unless the namespace takes it along.
func (o *operator) create(object client.Object) {
	o.t.Helper()
	require.NoError(o.t, o.Client.Create(o.t.Context(), object))
	if object.GetNamespace() == "" {
		o.t.Cleanup(func() { require.NoError(o.t, o.Client.Delete(context.Background(), object)) })
	}
}

// awaitEvent waits for an Event of the operator, and returns its message.
func (o *operator) awaitEvent(namespace, eventType, reason string) (message string) {
	o.t.Helper()
	cluster.Await(o.t, "there is an Event "+reason, func() bool {
		events, err := o.Clientset.EventsV1().Events(namespace).List(o.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		require.NoError(o.t, err)
		for _, event := range events.Items {
			if event.ReportingController == "reconcilekit.example.com/operator" && event.Type == eventType {
				message = event.Note
			}
		}
		return message != ""
	})
	return message
}
