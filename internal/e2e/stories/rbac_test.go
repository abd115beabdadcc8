package stories_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// firstRules are those that pass/statefulset documented first. Operators in the field have no others.
const firstRules = `
+kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;update;patch;delete
+kubebuilder:rbac:groups=apps,resources=statefulsets/status,verbs=patch
+kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=get;list;watch;create;update;patch
+kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
+kubebuilder:rbac:groups="",resources=pods/resize,verbs=patch
+kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;patch
+kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses,verbs=list;watch
`

func rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resource), Verbs: verbs}
}

func docOf(t testing.TB, name string) string {
	doc, err := os.ReadFile("../../../pass/" + name + "/doc.go")
	require.NoError(t, err)
	return string(doc)
}

func parseMarkers(text string) (rules []rbacv1.PolicyRule) {
	for _, m := range regexp.MustCompile(`rbac:groups="?([^,"]*)"?,resources=([^,]+),verbs=(\S+)`).FindAllStringSubmatch(text, -1) {
		rules = append(rules, rule(m[1], m[2], strings.Split(m[3], ";")...))
	}
	return rules
}

// statefulSetRules has the markers, and the two rules on the owner that the doc comment gives in words.
func statefulSetRules(t testing.TB) []rbacv1.PolicyRule {
	return append(parseMarkers(docOf(t, "statefulset")), rule(ownerKind.Group, "apps", "get"), rule(ownerKind.Group, "apps/finalizers", "update"))
}

func childrenRules(t testing.TB) []rbacv1.PolicyRule {
	on := func(line, group, resources string) rbacv1.PolicyRule {
		m := regexp.MustCompile(`//\ton ` + line + `: +(.+)`).FindStringSubmatch(docOf(t, "children"))
		require.NotNil(t, m, "the doc comment has no rule on %s", line)
		return rule(group, resources, strings.Split(m[1], ", ")...)
	}
	const child = "each kind of child"
	return []rbacv1.PolicyRule{
		on("the owner's kind", ownerKind.Group, "apps"), on("the owner's finalizers", ownerKind.Group, "apps/finalizers"),
		on(child, "", "configmaps secrets services persistentvolumeclaims"), on(child, "apps", "deployments"),
		on(child, "batch", "jobs cronjobs"), on(child, rbacv1.GroupName, "clusterroles"),
	}
}

// An account is an operator's. Unless it may be forbidden, a call that its rules do not allow fails the test.
type account struct {
	client.Client
	mayBeForbidden bool
}

// logIn adds only what the stories' operator needs itself, for the owner's status and finalizer.
func (s *site) logIn(t testing.TB, name string, rules []rbacv1.PolicyRule) account {
	named := metav1.ObjectMeta{Name: s.node + "-" + name}
	s.create(t, &rbacv1.ClusterRole{ObjectMeta: named, Rules: append(rules, rule(ownerKind.Group, "apps apps/status", "update", "list"))})
	s.create(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: named.Name}},
	})
	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = named.Name
	operator, err := client.New(config, client.Options{Scheme: s.admin.Scheme(), Mapper: s.admin.RESTMapper()})
	require.NoError(t, err)
	cluster.Await(t, "the role holds", func() bool { return operator.List(t.Context(), ownerList()) == nil })
	return account{Client: operator}
}

// requireOwnerReferencesAreEnforced also waits until the plugin has discovered the owner's kind.
func (s *site) requireOwnerReferencesAreEnforced(t testing.TB) {
	limited := s.logIn(t, "limited", []rbacv1.PolicyRule{rule("", "configmaps", "create")})
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "probe"}}
	probe.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: "app", UID: "1"}, ownerKind)}
	cluster.Await(t, "the plugin knows the owner's kind", func() bool {
		err := limited.Create(t.Context(), probe.DeepCopy(), client.DryRunAll)
		require.Error(t, err, "the server must run the plugin OwnerReferencesPermissionEnforcement")
		return strings.Contains(err.Error(), "can't set finalizers on")
	})
}
