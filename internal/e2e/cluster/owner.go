package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AwaitOwnerKind waits until objects can refer to an owner of a kind that has just been installed. The plugin
// OwnerReferencesPermissionEnforcement looks for new kinds only every 30 seconds, and until then refuses all but administrators.
func (c *Cluster) AwaitOwnerKind(t testing.TB, kind schema.GroupVersionKind) {
	t.Helper()
	const user = "e2e-owner-probe"
	named := metav1.ObjectMeta{Name: user}
	for _, o := range []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create"}}}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}}},
	} {
		require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), o)))
	}
	login := rest.CopyConfig(c.Config)
	login.Impersonate.UserName = user
	limited, err := kubernetes.NewForConfig(login)
	require.NoError(t, err)
	probe := &corev1.ConfigMap{ObjectMeta: named}
	probe.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: "owner", UID: "1"}, kind)}
	Await(t, "the server knows "+kind.Kind+" as an owner", func() bool {
		_, err := limited.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil || strings.Contains(err.Error(), "can't set finalizers on")
	})
}
