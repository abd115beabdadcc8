// Package controllerruntime_test runs a Kit behind a real manager, under just the rules of the packages' doc comments.
// Every test also checks that no object of the cache is changed.
package controllerruntime_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
)

func init() { utilruntime.Must(webv1.AddToScheme(scheme.Scheme)) }

func installCRD(t testing.TB, c *cluster.Cluster, gvk schema.GroupVersionKind, scope string) {
	crd := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s},
  spec: {group: %[2]s, scope: %[4]s, names: {kind: %[3]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		strings.ToLower(gvk.Kind), gvk.Group, gvk.Kind, scope), crd))
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), crd)))
	cluster.Await(t, gvk.Kind+" is served", func() bool {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(gvk)
		return c.Client.List(t.Context(), list) == nil
	})
}

// An operator keeps the App called shop, in a namespace of its own. Set its fields, and then start it.
type operator struct {
	*cluster.Cluster
	t         *testing.T
	namespace string

	kinds   []client.Object
	rules   []rbacv1.PolicyRule
	options ctrl.Options
	desired func(*webv1.App) []children.Child
	// deaf drops each RequeueAfter, so that only a watch starts a reconcile.
	deaf bool

	manager ctrl.Manager
	kit     *controllerruntime.Kit

	mu       sync.Mutex
	requests []string
	log      []string
	cached   map[runtime.Object]runtime.Object // with a copy from before it was stored
}

var marker = regexp.MustCompile(`\+kubebuilder:rbac:groups=(\S+),resources=(\S+),verbs=(\S+)`)

func documented(t testing.TB, pkg string) (rules []rbacv1.PolicyRule) {
	text, err := os.ReadFile("../../../pass/" + pkg + "/doc.go")
	require.NoError(t, err)
	for _, match := range marker.FindAllStringSubmatch(string(text), -1) {
		group := strings.Replace(strings.Trim(match[1], `"`), "example.com", webv1.GroupVersion.Group, 1)
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{match[2]}, Verbs: strings.Split(match[3], ";")})
	}
	require.NotEmpty(t, rules)
	return rules
}

func newOperator(t *testing.T, kinds ...client.Object) *operator {
	c := cluster.Shared(t)
	installCRD(t, c, webv1.GroupVersion.WithKind("App"), "Namespaced")
	c.AwaitOwnerKind(t, webv1.GroupVersion.WithKind("App"))
	o := &operator{Cluster: c, t: t, namespace: c.Namespace(t), kinds: kinds, cached: map[runtime.Object]runtime.Object{}}
	rules := documented(t, "controllerruntime")
	o.rules = slices.Clone(rules[1:])
	for _, kind := range kinds {
		gvk, err := c.Client.GroupVersionKindFor(kind)
		require.NoError(t, err)
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		o.rules = append(o.rules, rbacv1.PolicyRule{APIGroups: []string{gvk.Group}, Resources: []string{resource.Resource}, Verbs: rules[0].Verbs})
	}
	o.options = ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: ptr.To(true), MaxConcurrentReconciles: 2},
		Cache:  cache.Options{DefaultNamespaces: map[string]cache.Config{o.namespace: {}}, DefaultUnsafeDisableDeepCopy: ptr.To(true), DefaultTransform: o.remember},
		Logger: funcr.New(func(_, line string) { o.locked(func() { o.log = append(o.log, line) }) }, funcr.Options{}),
	}
	return o
}

func (o *operator) locked(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	do()
}

func (o *operator) remember(object any) (any, error) {
	o.locked(func() { o.cached[object.(runtime.Object)] = object.(runtime.Object).DeepCopyObject() })
	return object, nil
}

// caches reports whether the cache has had an object of this Go type.
func (o *operator) caches(like runtime.Object) (has bool) {
	o.locked(func() {
		for object := range o.cached {
			has = has || reflect.TypeOf(object) == reflect.TypeOf(like)
		}
	})
	return has
}

// withhold takes verbs from the rule for a resource, and returns the rule for them.
func (o *operator) withhold(resource string, verbs ...string) rbacv1.PolicyRule {
	i := slices.IndexFunc(o.rules, func(r rbacv1.PolicyRule) bool { return r.Resources[0] == resource })
	o.rules[i].Verbs = slices.DeleteFunc(slices.Clone(o.rules[i].Verbs), func(verb string) bool { return slices.Contains(verbs, verb) })
	return rbacv1.PolicyRule{APIGroups: o.rules[i].APIGroups, Resources: []string{resource}, Verbs: verbs}
}

// grant binds the rules in a namespace, or for "" in all, and returns once they hold.
func (o *operator) grant(namespace string, rules ...rbacv1.PolicyRule) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: o.namespace + "-"}, Rules: rules}
	o.create(role)
	name, reference := metav1.ObjectMeta{Namespace: namespace, Name: role.Name}, rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}
	if subjects := []rbacv1.Subject{{Kind: "User", Name: o.namespace}}; namespace == "" {
		o.create(&rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: reference, Subjects: subjects})
	} else {
		o.create(&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: reference, Subjects: subjects})
	}
	cluster.Await(o.t, "the rules hold", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: o.namespace, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0], Verb: rules[0].Verbs[0],
		}}}
		require.NoError(o.t, o.Client.Create(o.t.Context(), review))
		return review.Status.Allowed
	})
}

func (o *operator) create(object client.Object) {
	require.NoError(o.t, o.Client.Create(o.t.Context(), object))
	if object.GetNamespace() == "" {
		o.t.Cleanup(func() { require.NoError(o.t, o.Client.Delete(context.Background(), object)) })
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// observed returns a copy of the config that shows see each request.
func observed(config *rest.Config, see func(*http.Request)) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			see(r)
			return next.RoundTrip(r)
		})
	})
	return config
}

func run(t testing.TB, manager ctrl.Manager) {
	var group sync.WaitGroup
	group.Go(func() { assert.NoError(t, manager.Start(t.Context())) })
	t.Cleanup(group.Wait)
}

// start also creates the App, unless the test has.
func (o *operator) start() {
	o.grant("", o.rules...)
	require.NoError(o.t, client.IgnoreAlreadyExists(o.Client.Create(o.t.Context(), o.app())))
	config := observed(o.Config, func(r *http.Request) { o.locked(func() { o.requests = append(o.requests, r.Method+" "+r.URL.Path) }) })
	config.Impersonate.UserName = o.namespace
	var err error
	o.manager, err = ctrl.NewManager(config, o.options)
	require.NoError(o.t, err)
	o.kit, err = controllerruntime.New(o.manager, controllerruntime.Options{Manager: "test", Owner: &webv1.App{}, Kinds: o.kinds})
	require.NoError(o.t, err)
	edited := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	require.NoError(o.t, o.kit.Watch(ctrl.NewControllerManagedBy(o.manager).For(&webv1.App{}, edited)).Complete(o))
	o.t.Cleanup(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		for object, before := range o.cached {
			assert.Equal(o.t, before, object, "an object of the cache has changed")
		}
		if o.t.Failed() {
			o.t.Log(strings.Join(o.log[max(len(o.log)-20, 0):], "\n"))
		}
		_ = o.Client.Patch(context.Background(), o.app(), merge(`{"metadata": {"finalizers": null}}`)) // it may be gone
	})
	run(o.t, o.manager)
}

func (o *operator) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := &webv1.App{}
	if err := o.manager.GetClient().Get(ctx, request.NamespacedName, app); err != nil || app.Namespace != o.namespace {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	result, err := o.kit.Keep(ctx, app, o.desired(app)...)
	if o.deaf {
		result.RequeueAfter = 0
	}
	return result, err
}

func (o *operator) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.namespace, Name: name}
}

func (o *operator) app() *webv1.App { return &webv1.App{ObjectMeta: o.named("shop")} }

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func (o *operator) patch(object client.Object, patch string) {
	require.NoError(o.t, o.Client.Patch(o.t.Context(), object, merge(patch)))
}

func (o *operator) has(object client.Object) bool {
	err := o.Client.Get(o.t.Context(), client.ObjectKeyFromObject(object), object)
	require.NoError(o.t, client.IgnoreNotFound(err))
	return err == nil
}

// await returns the App once its Ready has a reason, for its latest spec.
func (o *operator) await(reason string) (message string) {
	o.t.Helper()
	cluster.Await(o.t, "the App is "+reason, func() bool {
		app := o.app()
		require.True(o.t, o.has(app))
		ready := ptr.Deref(meta.FindStatusCondition(app.Status.Conditions, "Ready"), metav1.Condition{})
		message = ready.Message
		return ready.Reason == reason && ready.ObservedGeneration == app.Generation
	})
	return message
}
