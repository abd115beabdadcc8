package children_test

// This file drives single passes on a passtest.Cluster, whose controllers never get a turn: the tests write each status.

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		appsv1.AddToScheme, batchv1.AddToScheme, corev1.AddToScheme, networkingv1.AddToScheme, rbacv1.AddToScheme, storagev1.AddToScheme)
	if err := builder.AddToScheme(s); err != nil {
		panic(err)
	}
	return s
}()

type loose = unstructured.Unstructured

// state maps a name such as "ConfigMap a" to an object.
type state map[string]*loose

type world struct {
	t       testing.TB
	cluster *passtest.Cluster
	typed   bool // the form in which built-in kinds are given to the pass
	request children.Request
	cache   state                 // if not nil, what the pass sees in place of the cluster's objects
	webhook func(*loose)          // changes each body
	refuse  func(pass.Call) error // answers in the server's stead
	calls   []string              // of the last pass
}

// inBothForms runs a test with typed objects and with unstructured ones.
func inBothForms(t *testing.T, test func(t *testing.T, s *world)) {
	t.Helper()
	for name, typed := range map[string]bool{"typed": true, "unstructured": false} {
		t.Run(name, func(t *testing.T) { test(t, newWorld(t, typed)) })
	}
}

func newWorld(t testing.TB, typed bool, objects ...pass.Object) *world {
	owner := parse("example.com/v1 App shop", "metadata: {namespace: ns, uid: owner-1, generation: 1}")
	s := &world{t: t, cluster: passtest.New(t, scheme, objects...), typed: typed}
	s.request = children.Request{Owner: owner, Scheme: scheme, Manager: "op", Now: s.cluster.Now()}
	s.cluster.Hook(func(r passtest.Request) error {
		if s.webhook == nil || r.User != passtest.Operator || r.Verb != pass.Create && r.Verb != pass.Patch {
			return nil
		}
		body := asLoose(r.Object)
		s.webhook(body)
		reflect.ValueOf(r.Object).Elem().SetZero()
		return json.Unmarshal(must(body.MarshalJSON()), r.Object)
	})
	return s
}

func asLoose(o runtime.Object) *loose { return decode(must(json.Marshal(o))) }

// parse makes an object from "apiVersion kind name" and pieces of YAML, each merged into what came before.
func parse(head string, pieces ...string) *loose {
	words := strings.Fields(head)
	o := &loose{}
	o.SetAPIVersion(words[0])
	o.SetKind(words[1])
	o.SetName(words[2])
	return merged(o, pieces...)
}

func merged(o *loose, pieces ...string) *loose {
	text := must(o.MarshalJSON())
	for _, piece := range pieces {
		text = must(jsonpatch.MergePatch(text, must(yaml.YAMLToJSON([]byte("{"+piece+"}")))))
	}
	return decode(text)
}

func decode(text []byte) *loose {
	o := &loose{}
	must(0, o.UnmarshalJSON(text))
	return o
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func nameOf(o pass.Object) string {
	return o.GetObjectKind().GroupVersionKind().Kind + " " + o.GetName()
}

func (s *world) form(o *loose) pass.Object {
	typed, err := scheme.New(o.GroupVersionKind())
	if !s.typed || err != nil {
		return o.DeepCopy()
	}
	require.NoError(s.t, json.Unmarshal(must(o.MarshalJSON()), typed))
	typed.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return typed.(pass.Object)
}

func (s *world) objects() state {
	all := state{}
	for _, o := range passtest.List[pass.Object](s.cluster) {
		all[nameOf(o)] = asLoose(o)
	}
	return all
}

// put stores an object with its status, as somebody else would.
func (s *world) put(o *loose) *loose {
	s.t.Helper()
	stored := o.DeepCopy()
	if !s.cluster.Get(stored) {
		stored.SetResourceVersion("")
		stored.SetUID("")
		s.cluster.Create(stored)
		if status := o.Object["status"]; status != nil {
			s.cluster.Edit(stored, func() { stored.Object["status"] = status })
		}
		return stored
	}
	s.cluster.Edit(stored, func() { stored.Object = o.DeepCopy().Object })
	return stored
}

// remove takes an object away at once, whatever its finalizers.
func (s *world) remove(name string) {
	o := s.get(name)
	s.cluster.Delete(o.DeepCopy(), metav1.DeletePropagationBackground)
	if s.cluster.Get(o) {
		s.cluster.Edit(o, func() { o.SetFinalizers(nil) })
	}
}

func (s *world) edit(name string, pieces ...string) { s.put(merged(s.get(name), pieces...)) }

func (s *world) get(name string) *loose {
	s.t.Helper()
	o := s.objects()[name]
	require.NotNil(s.t, o, name)
	return o
}

func (s *world) text(name string, path ...string) string {
	value, _, _ := unstructured.NestedString(s.get(name).Object, path...)
	return value
}

// rolledOut gives the Deployment web the status of a finished rollout.
func (s *world) rolledOut() {
	const name = "Deployment web"
	s.edit(name, fmt.Sprintf("status: {observedGeneration: %d, replicas: 1, updatedReplicas: 1, availableReplicas: 1}", s.get(name).GetGeneration()))
}

// freeze makes the cache stay as the server is now.
func (s *world) freeze() { s.cache = s.objects() }

// cacheAsMetadata freezes the cache, with only the metadata of one object.
func (s *world) cacheAsMetadata(name string) {
	partial := &metav1.PartialObjectMetadata{}
	require.NoError(s.t, json.Unmarshal(must(s.get(name).MarshalJSON()), partial))
	s.freeze()
	delete(s.cache, name)
	s.request.Live = append(s.request.Live, partial)
}

// rewrite installs a webhook that merges pieces into each body.
func (s *world) rewrite(pieces ...string) {
	s.webhook = func(o *loose) { o.Object = merged(o, pieces...).Object }
}

func (s *world) deleteOwner() {
	s.request.Owner.SetDeletionTimestamp(&metav1.Time{Time: s.request.Now})
}

func (s *world) send(call pass.Call) error {
	s.calls = append(s.calls, call.Verb.String()+" "+nameOf(call.Object))
	if s.refuse != nil {
		if err := s.refuse(call); err != nil {
			return err
		}
	}
	return s.cluster.Send(call)
}

// requestFor returns the request for one pass, and a check that the pass has left its inputs alone.
func (s *world) requestFor(set []children.Child) (r children.Request, check func()) {
	r, seen := s.request, s.cache
	if seen == nil {
		seen = s.objects()
	}
	r.Live = slices.Clone(r.Live)
	for _, o := range seen {
		r.Live = append(r.Live, s.form(o))
	}
	r.Children = slices.Clone(set)
	inputs := append([]runtime.Object{r.Owner}, r.Live...)
	for i, c := range set {
		if o, ok := c.Desired.(*loose); ok && o != nil {
			r.Children[i].Desired = s.form(o)
			inputs = append(inputs, r.Children[i].Desired)
		}
	}
	before := must(json.Marshal(inputs))
	s.calls = nil
	return r, func() {
		assert.Equal(s.t, string(before), string(must(json.Marshal(inputs))), "the inputs are read-only")
	}
}

// try makes one pass, and checks what holds for every pass.
func (s *world) try(set ...children.Child) (children.Result, error) {
	s.t.Helper()
	r, check := s.requestFor(set)
	result, err := children.Run(r, s.send)
	check()
	var conditions []metav1.Condition
	meta.SetStatusCondition(&conditions, result.Ready)
	assert.Empty(s.t, metav1validation.ValidateConditions(conditions, field.NewPath("conditions")))
	return result, err
}

func (s *world) run(set ...children.Child) children.Result {
	s.t.Helper()
	result, err := s.try(set...)
	require.NoError(s.t, err)
	return result
}

// writes makes one pass and requires just these writes of it.
func (s *world) writes(set []children.Child, want ...string) children.Result {
	s.t.Helper()
	result := s.run(set...)
	got := slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return strings.HasPrefix(call, "Get") })
	require.Equal(s.t, strings.Join(want, ", "), strings.Join(got, ", "))
	return result
}

// quiet makes one pass and requires that it neither calls nor has an Event.
func (s *world) quiet(set ...children.Child) children.Result {
	s.t.Helper()
	result := s.run(set...)
	require.Empty(s.t, s.calls)
	require.Empty(s.t, result.Events)
	return result
}

type set = []children.Child

func of(objects ...*loose) set {
	var all set
	for _, o := range objects {
		all = append(all, children.Child{Desired: o})
	}
	return all
}

const (
	inNamespace = "metadata: {namespace: ns}"
	controlled  = "metadata: {namespace: ns, ownerReferences: [{apiVersion: example.com/v1, kind: App, name: shop, uid: owner-1, controller: true}]}"
	selecting   = "spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}"
	markKey     = "reconcilekit/child"
)

func config(name string, pieces ...string) *loose {
	return merged(parse("v1 ConfigMap "+name, "data: {a: one}"), pieces...)
}

func secret(name, password string) *loose {
	return parse("v1 Secret "+name, fmt.Sprintf("data: {password: %s}", must(json.Marshal([]byte(password)))))
}

func pods(spec string) string { return "spec: {template: {spec: {" + spec + "}}}" }

func image(name string) string { return pods("containers: [{name: app, image: '" + name + "'}]") }

func mounting(configMap string) string {
	return pods("volumes: [{name: v, configMap: {name: " + configMap + "}}]")
}

func deployment(name string, pieces ...string) *loose {
	return merged(parse("apps/v1 Deployment "+name, image("a"), selecting), pieces...)
}

func job(pieces ...string) *loose {
	return merged(parse("batch/v1 Job migrate", image("a"), pods("restartPolicy: Never")), pieces...)
}

func claim(pieces ...string) *loose {
	return merged(parse("v1 PersistentVolumeClaim data", "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"), pieces...)
}

func widget(pieces ...string) *loose {
	return merged(parse("example.com/v1 Widget w", inNamespace, "spec: {size: 1, color: red}"), pieces...)
}

func service(name string, pieces ...string) *loose {
	return merged(parse("v1 Service "+name, "spec: {selector: {app: a}, ports: [{port: 80}]}"), pieces...)
}

func statefulSet(pieces ...string) *loose {
	return merged(parse("apps/v1 StatefulSet db", "spec: {serviceName: db}", image("a"), selecting), pieces...)
}

func marked(text string) string { return "metadata: {annotations: {" + markKey + ": '" + text + "'}}" }

func role() *loose { return parse("rbac.authorization.k8s.io/v1 ClusterRole reader") }

func requireReady(t *testing.T, result children.Result) {
	t.Helper()
	require.Equal(t, metav1.ConditionTrue, result.Ready.Status, result.Ready.Message)
}

func requireNotReady(t *testing.T, result children.Result, reason, message string) {
	t.Helper()
	require.Equal(t, metav1.ConditionFalse, result.Ready.Status)
	require.Equal(t, reason, result.Ready.Reason, result.Ready.Message)
	require.Contains(t, result.Ready.Message, message)
}

// refusing answers the calls that begin with one of the prefixes, such as "Patch Widget", with err.
func refusing(err error, prefixes ...string) func(pass.Call) error {
	return func(call pass.Call) error {
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(call.Verb.String()+" "+nameOf(call.Object), p) }) {
			return err
		}
		return nil
	}
}

var errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "x", errors.New("exceeded quota"))

func errInvalid(path, detail string) error {
	return apierrors.NewInvalid(schema.GroupKind{}, "x", field.ErrorList{field.Invalid(field.NewPath(path), "v", detail)})
}
