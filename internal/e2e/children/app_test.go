package children_test

// This file is a small operator, and the objects that it renders.

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

const group = "children.example.com"

// definition is that of a custom child's kind, and under the name Owner that of the owner's.
const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.` + group + `}
spec:
  group: ` + group + `
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              size: {type: integer, maximum: 100}
              color: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: is fixed}]}
`

type set = []children.Child

type app struct {
	*cluster.Cluster
	t           *testing.T
	namespace   string
	operator    client.Client // has only the permissions that the doc comments ask for
	owner       *unstructured.Unstructured
	request     children.Request
	alsoWatched []client.ObjectList
	// around stands between the pass and the server.
	around func(call pass.Call, send pass.Send) error
	// sent has the calls of the last pass, and written the writes that went through in all passes.
	sent, written []string
}

func newApp(t *testing.T) *app {
	t.Parallel()
	return newAppOn(t, cluster.Shared(t))
}

func newAppOn(t *testing.T, c *cluster.Cluster) *app {
	a := &app{Cluster: c, t: t, namespace: c.Namespace(t)}
	for _, text := range []string{definition, strings.NewReplacer("Widget", "Owner", "widget", "owner").Replace(definition)} {
		crd := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(text), crd))
		require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), crd)))
	}
	a.owner = a.newOwner("owner")
	cluster.Await(t, "both kinds are served", func() bool {
		return c.Client.Create(t.Context(), a.widget("probe"), client.DryRunAll) == nil && c.Client.Create(t.Context(), a.owner) == nil
	})
	a.logIn()
	t.Cleanup(func() {
		require.NoError(t, c.Client.DeleteAllOf(context.Background(), &rbacv1.ClusterRole{}, client.MatchingLabels{group: a.namespace}))
	})
	a.request = children.Request{Scheme: scheme.Scheme, Manager: "op"}
	return a
}

// cache lists each kind that the operator watches.
func (a *app) cache() []runtime.Object {
	widgets := &unstructured.UnstructuredList{}
	widgets.SetAPIVersion(group + "/v1")
	widgets.SetKind("WidgetList")
	var lists []runtime.Object
	for _, list := range []client.ObjectList{
		&corev1.ConfigMapList{}, &corev1.SecretList{}, &corev1.ServiceList{}, &corev1.PersistentVolumeClaimList{},
		&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &batchv1.JobList{},
		&networkingv1.IngressList{}, &policyv1.PodDisruptionBudgetList{}, widgets,
	} {
		require.NoError(a.t, a.operator.List(a.t.Context(), list, client.InNamespace(a.namespace)))
		lists = append(lists, list)
	}
	roles := &rbacv1.ClusterRoleList{}
	require.NoError(a.t, a.operator.List(a.t.Context(), roles, client.MatchingLabels{group: a.namespace}))
	for _, list := range a.alsoWatched {
		list = list.DeepCopyObject().(client.ObjectList)
		require.NoError(a.t, a.operator.List(a.t.Context(), list, client.InNamespace(a.namespace)))
		lists = append(lists, list)
	}
	return append(lists, roles)
}

func (a *app) try(live []runtime.Object, all set) (children.Result, error) {
	r := a.request
	r.Owner, r.Live, r.Children = a.owner, live, all
	if r.Now.IsZero() {
		r.Now = time.Now()
	}
	a.sent = nil
	toServer := func(call pass.Call) error {
		name := fmt.Sprintf("%s %s %s", call.Verb, call.Object.GetObjectKind().GroupVersionKind().Kind, call.Object.GetName())
		a.sent = append(a.sent, name)
		err := cluster.Send(a.t.Context(), a.operator)(call)
		// The pass goes on after some refusals, so a missing verb need not fail a test by itself.
		require.False(a.t, apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot "+strings.ToLower(strings.TrimPrefix(call.Verb.String(), "Try"))+" resource"), "%v", err)
		if err == nil && call.Verb != pass.Get && call.Verb != pass.TryCreate {
			a.written = append(a.written, name)
		}
		return err
	}
	if a.around == nil {
		return children.Run(r, toServer)
	}
	return children.Run(r, func(call pass.Call) error { return a.around(call, toServer) })
}

func (a *app) run(all set) children.Result {
	a.t.Helper()
	result, err := a.try(a.cache(), all)
	require.NoError(a.t, err)
	return result
}

// until makes passes until Ready has the reason.
func (a *app) until(reason string, all set) (result children.Result) {
	a.t.Helper()
	cluster.Await(a.t, "Ready has the reason "+reason, func() bool {
		result = a.run(all)
		return result.Ready.Reason == reason
	})
	return result
}

// settle makes passes, and lets pods run, until the set is ready and nothing is left to do. A field that the server
// drops is a Problem, and is tried again later.
func (a *app) settle(all set) {
	a.t.Helper()
	cluster.Await(a.t, "the set has settled", func() bool {
		a.runPods()
		result := a.run(all)
		return result.Ready.Status == metav1.ConditionTrue && len(a.sent) == 0 && (result.RequeueAfter == 0 || len(result.Problems) > 0)
	})
}

func (a *app) pods() []corev1.Pod {
	var pods corev1.PodList
	require.NoError(a.t, a.Client.List(a.t.Context(), &pods, client.InNamespace(a.namespace)))
	return pods.Items
}

func (a *app) podUIDs() (uids []string) {
	for _, pod := range a.pods() {
		uids = append(uids, string(pod.UID))
	}
	return uids
}

// runPods stands in for a kubelet. No scheduler takes these pods, so they are Pending until it has.
func (a *app) runPods() {
	for _, pod := range a.pods() {
		if pod.Status.Phase != corev1.PodPending {
			continue
		}
		pod.Status.Phase = corev1.PodSucceeded
		if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		}
		_ = a.Client.Status().Update(a.t.Context(), &pod) // on a conflict the next round does it
	}
}

// get returns the stored object of the same kind and name, or nil.
func (a *app) get(like pass.Object) *unstructured.Unstructured {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(must(a.Client.GroupVersionKindFor(like)))
	err := a.Client.Get(a.t.Context(), client.ObjectKey{Namespace: a.namespace, Name: like.GetName()}, stored)
	require.NoError(a.t, client.IgnoreNotFound(err))
	if err != nil {
		return nil
	}
	return stored
}

func (a *app) text(like pass.Object, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(a.get(like).Object, path...)
	return fmt.Sprint(value)
}

func (a *app) count(prefix string) int {
	return len(slices.DeleteFunc(slices.Clone(a.written), func(write string) bool { return !strings.HasPrefix(write, prefix) }))
}

// create stores an object as somebody else would.
func (a *app) create(o pass.Object) {
	o.SetNamespace(a.namespace)
	require.NoError(a.t, a.Client.Create(a.t.Context(), o))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// object makes one from "apiVersion kind name" and pieces of YAML, each merged into what came before. A built-in
// kind is typed.
func object(head string, pieces ...string) pass.Object {
	words := strings.Fields(head)
	text := fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": %q}}`, words[0], words[1], words[2])
	for _, piece := range pieces {
		text = must(jsonpatch.MergePatch(text, must(yaml.YAMLToJSON([]byte("{"+piece+"}")))))
	}
	loose := &unstructured.Unstructured{}
	must(0, loose.UnmarshalJSON(text))
	typed, err := scheme.Scheme.New(loose.GroupVersionKind())
	if err != nil {
		return loose
	}
	must(0, yaml.UnmarshalStrict(text, typed))
	return typed.(pass.Object)
}

func maker(kind string, base ...string) func(string, ...string) pass.Object {
	return func(name string, pieces ...string) pass.Object {
		return object(kind+" "+name, slices.Concat(base, pieces)...)
	}
}

func podSpec(text string) string { return "spec: {template: {spec: {" + text + "}}}" }
func image(name string) string   { return podSpec("containers: [{name: app, image: " + name + "}]") }

func selecting(label string) string {
	return "spec: {selector: {matchLabels: {app: " + label + "}}, template: {metadata: {labels: {app: " + label + "}}}}"
}

func mounting(config string) string {
	return podSpec("volumes: [{name: c, configMap: {name: " + config + "}}, {name: s, secret: {secretName: admin}}]")
}

const (
	labelled  = "metadata: {labels: {a: b}}"
	claimSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

var (
	unscheduled = podSpec("schedulerName: none")
	config      = maker("v1 ConfigMap", "data: {a: one}")
	secret      = maker("v1 Secret")
	claim       = maker("v1 PersistentVolumeClaim", claimSpec)
	service     = maker("v1 Service", "spec: {ports: [{port: 80}]}")
	deployment  = maker("apps/v1 Deployment", unscheduled, image("a"), selecting("web"))
	statefulSet = maker("apps/v1 StatefulSet", unscheduled, image("a"), selecting("db"), "spec: {volumeClaimTemplates: [{metadata: {name: data}, "+claimSpec+"}]}")
	job         = maker("batch/v1 Job", unscheduled, image("a"), podSpec("restartPolicy: Never"))
	ingress     = maker("networking.k8s.io/v1 Ingress", "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}")
	budget      = maker("policy/v1 PodDisruptionBudget", "spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}")
)

func (a *app) widget(name string, pieces ...string) pass.Object {
	return maker(group+"/v1 Widget", "metadata: {namespace: "+a.namespace+"}, spec: {size: 1, color: red}")(name, pieces...)
}

func (a *app) newOwner(name string) *unstructured.Unstructured {
	return object(group+"/v1 Owner "+name, "metadata: {namespace: "+a.namespace+"}, spec: {size: 1}").(*unstructured.Unstructured)
}

func (a *app) role(name string) pass.Object {
	return object("rbac.authorization.k8s.io/v1 ClusterRole "+a.namespace+"-"+name, "metadata: {labels: {"+group+": "+a.namespace+"}}")
}

func (a *app) controlled() string {
	return fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s/v1, kind: Owner, name: owner, uid: %s, controller: true}]}", group, a.owner.GetUID())
}

func of(objects ...pass.Object) (all set) {
	for _, o := range objects {
		all = append(all, children.Child{Desired: o})
	}
	return all
}
