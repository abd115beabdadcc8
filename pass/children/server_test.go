package children_test

// This file is a small API server in memory. The same promises are held to a real one in internal/e2e/children.

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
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

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type loose = unstructured.Unstructured

// state maps a name such as "ConfigMap a" to an object, which is never changed once it is stored.
type state map[string]*loose

type server struct {
	t       testing.TB
	typed   bool // the form in which built-in kinds are given to the pass
	objects state
	version int
	request children.Request
	cache   state                 // if not nil, what the pass sees in place of objects
	webhook func(*loose)          // changes each body
	refuse  func(pass.Call) error // answers in the server's stead
	calls   []string              // of the last pass
}

// inBothForms runs a test with typed objects and with unstructured ones.
func inBothForms(t *testing.T, test func(t *testing.T, s *server)) {
	t.Helper()
	for name, typed := range map[string]bool{"typed": true, "unstructured": false} {
		t.Run(name, func(t *testing.T) { test(t, newServer(t, typed)) })
	}
}

func newServer(t testing.TB, typed bool) *server {
	owner := parse("example.com/v1 App shop", "metadata: {namespace: ns, uid: owner-1, generation: 1}")
	return &server{t: t, typed: typed, objects: state{}, request: children.Request{Owner: owner, Scheme: scheme, Manager: "op", Now: epoch}}
}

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

func (s *server) form(o *loose) pass.Object {
	typed, err := scheme.New(o.GroupVersionKind())
	if !s.typed || err != nil {
		return o.DeepCopy()
	}
	require.NoError(s.t, json.Unmarshal(must(o.MarshalJSON()), typed))
	typed.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return typed.(pass.Object)
}

// put stores an object as somebody else would.
func (s *server) put(o *loose) *loose {
	o, old := o.DeepCopy(), s.objects[nameOf(o)]
	s.version++
	o.SetResourceVersion(strconv.Itoa(s.version))
	if old == nil {
		o.SetUID(types.UID("uid-" + o.GetResourceVersion()))
		o.SetCreationTimestamp(metav1.NewTime(s.request.Now))
	}
	if o.Object["spec"] != nil && (old == nil || !reflect.DeepEqual(old.Object["spec"], o.Object["spec"])) {
		o.SetGeneration(o.GetGeneration() + 1)
	}
	s.objects[nameOf(o)] = o
	return o
}

func (s *server) edit(name string, pieces ...string) { s.put(merged(s.get(name), pieces...)) }

func (s *server) get(name string) *loose {
	s.t.Helper()
	require.Contains(s.t, s.objects, name)
	return s.objects[name]
}

func (s *server) text(name string, path ...string) string {
	value, _, _ := unstructured.NestedString(s.get(name).Object, path...)
	return value
}

// rolledOut gives a Deployment the status of a finished rollout.
func (s *server) rolledOut(name string) {
	s.edit(name, fmt.Sprintf("status: {observedGeneration: %d, replicas: 1, updatedReplicas: 1, availableReplicas: 1}", s.get(name).GetGeneration()))
}

// freeze makes the cache stay as the server is now.
func (s *server) freeze() { s.cache = maps.Clone(s.objects) }

func (s *server) send(call pass.Call) error {
	name := nameOf(call.Object)
	s.calls = append(s.calls, call.Verb.String()+" "+name)
	if s.refuse != nil {
		if err := s.refuse(call); err != nil {
			return err
		}
	}
	old, body := s.objects[name], must(json.Marshal(call.Object))
	switch creating := call.Verb == pass.Create || call.Verb == pass.TryCreate; {
	case creating && old != nil:
		return apierrors.NewAlreadyExists(schema.GroupResource{}, name)
	case !creating && old == nil:
		return apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	conflict := apierrors.NewConflict(schema.GroupResource{}, name, errors.New("changed"))
	switch call.Verb {
	case pass.TryCreate:
		return nil
	case pass.Get:
		return json.Unmarshal(must(old.MarshalJSON()), call.Object)
	case pass.Delete:
		if *call.Preconditions.UID != old.GetUID() || *call.Preconditions.ResourceVersion != old.GetResourceVersion() {
			return conflict
		}
		if len(old.GetFinalizers()) > 0 {
			s.edit(name, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}")
		} else {
			delete(s.objects, name)
		}
		return nil
	case pass.Patch:
		body = must(jsonpatch.MergePatch(must(old.MarshalJSON()), call.Patch))
	default:
		require.Equal(s.t, pass.Create, call.Verb)
	}
	o := decode(body)
	if old != nil && (o.GetResourceVersion() != old.GetResourceVersion() || o.GetUID() != old.GetUID()) {
		return conflict
	}
	if s.webhook != nil {
		s.webhook(o)
	}
	return json.Unmarshal(must(s.put(o).MarshalJSON()), call.Object)
}

// try makes one pass, and checks what holds for every pass.
func (s *server) try(set ...children.Child) (children.Result, error) {
	s.t.Helper()
	r, seen := s.request, s.objects
	if s.cache != nil {
		seen = s.cache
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
	result, err := children.Run(r, s.send)
	assert.JSONEq(s.t, string(before), string(must(json.Marshal(inputs))), "the inputs are read-only")
	var conditions []metav1.Condition
	meta.SetStatusCondition(&conditions, result.Ready)
	assert.Empty(s.t, metav1validation.ValidateConditions(conditions, field.NewPath("conditions")))
	return result, err
}

func (s *server) run(set ...children.Child) children.Result {
	s.t.Helper()
	result, err := s.try(set...)
	require.NoError(s.t, err)
	return result
}

// writes makes one pass and requires just these writes of it.
func (s *server) writes(set []children.Child, want ...string) children.Result {
	s.t.Helper()
	result := s.run(set...)
	got := slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return strings.HasPrefix(call, "Get") })
	require.Equal(s.t, strings.Join(want, ", "), strings.Join(got, ", "))
	return result
}

// quiet makes one pass and requires that it neither calls nor has an Event.
func (s *server) quiet(set ...children.Child) children.Result {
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
	return merged(parse("apps/v1 Deployment "+name, image("a"),
		"spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}"), pieces...)
}

func job(pieces ...string) *loose {
	return merged(parse("batch/v1 Job migrate", image("a"), pods("restartPolicy: Never")), pieces...)
}

func claim(pieces ...string) *loose {
	return merged(parse("v1 PersistentVolumeClaim data", "spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}"), pieces...)
}

func widget(pieces ...string) *loose {
	return merged(parse("example.com/v1 Widget w", inNamespace, "spec: {size: 1, color: red}"), pieces...)
}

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
