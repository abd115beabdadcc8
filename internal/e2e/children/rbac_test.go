package children_test

// Every pass of these tests runs under exactly the permissions in the doc comments, which this file reads.

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

// childKinds are the resources that these tests have as children, by group.
var childKinds = map[string][]string{
	"": {"configmaps", "secrets", "services", "persistentvolumeclaims"}, "apps": {"deployments", "statefulsets"}, "batch": {"jobs"},
	"networking.k8s.io": {"ingresses"}, "policy": {"poddisruptionbudgets"}, rbacv1.GroupName: {"clusterroles"}, group: {"widgets"},
}

func docOf(name string) string { return string(must(os.ReadFile("../../../pass/" + name + "/doc.go"))) }

// documented returns the rule for one line of the doc comment.
func documented(line, group string, resources ...string) rbacv1.PolicyRule {
	verbs := regexp.MustCompile(`//\ton ` + line + `: +(.+)`).FindStringSubmatch(docOf("children"))[1]
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: strings.Split(verbs, ", ")}
}

// keeperRules are those of pass/statefulset.
func keeperRules() (rules []rbacv1.PolicyRule) {
	for _, m := range regexp.MustCompile(`rbac:groups="?([^,"]*)"?,resources=([^,]+),verbs=(\S+)`).FindAllStringSubmatch(docOf("statefulset"), -1) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{m[1]}, Resources: []string{m[2]}, Verbs: strings.Split(m[3], ";")})
	}
	return rules
}

func (a *app) logIn() {
	login := rest.CopyConfig(a.Config)
	login.Impersonate.UserName = a.namespace
	a.operator = must(client.New(login, client.Options{Mapper: a.Client.RESTMapper()}))
	rules := []rbacv1.PolicyRule{documented("the owner's kind", group, "owners"), documented("the owner's finalizers", group, "owners/finalizers")}
	for group, resources := range childKinds {
		rules = append(rules, documented("each kind of child", group, resources...))
	}
	a.grant("operator", rules)
	a.AwaitOwnerKind(a.t, a.owner.GroupVersionKind())
}

// grant gives the operator a role, and waits until that holds.
func (a *app) grant(name string, rules []rbacv1.PolicyRule) {
	named := metav1.ObjectMeta{Name: name + "-" + a.namespace}
	for _, o := range []client.Object{&rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: a.namespace}},
	}} {
		require.NoError(a.t, a.Client.Create(a.t.Context(), o))
		a.t.Cleanup(func() { require.NoError(a.t, a.Client.Delete(context.Background(), o)) })
	}
	cluster.Await(a.t, "the role holds", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: a.namespace, ResourceAttributes: &authorizationv1.ResourceAttributes{Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0], Verb: rules[0].Verbs[0]},
		}}
		require.NoError(a.t, a.Client.Create(a.t.Context(), review))
		return review.Status.Allowed
	})
}

func TestTheRulesSufficeToChangeOwnerReferences(t *testing.T) {
	a := newApp(t)
	a.create(config("theirs"))
	for _, outlive := range []bool{false, true} {
		a.settle([]children.Child{{Desired: config("theirs"), Adopt: true, Outlive: outlive}})
		assert.Equal(t, !outlive, metav1.IsControlledBy(a.get(config("theirs")), a.owner))
	}
}
