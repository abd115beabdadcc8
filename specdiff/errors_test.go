package specdiff_test

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

type chain struct {
	Next *chain `json:"next,omitempty"`
}

func nested(depth int, wrap func(any) any) object {
	var value any = "leaf"
	for range depth {
		value = wrap(value)
	}
	return object{"root": value}
}

func TestBadInputIsAnErrorThatNamesItsCause(t *testing.T) {
	loop, cyclic, selfPointer := &chain{}, object{}, new(any)
	loop.Next, cyclic["self"], *selfPointer = loop, cyclic, selfPointer
	deep := nested(300, func(v any) any { return []any{v} })
	doubling := nested(60, func(v any) any { return []any{v, v} })
	beta := kind("networking.k8s.io/v1beta1", "Ingress")
	d, u := &appsv1.Deployment{}, func(f frame, text string) object { return f.parse(t, text) }
	tests := []struct {
		name          string
		desired, live any
		opts          options
		want          string
	}{
		{name: "no desired", live: d, want: "desired: Invalid value: is nil"},
		{name: "a nil pointer", desired: d, live: (*appsv1.Deployment)(nil), want: "live"},
		{name: "a nil unstructured", desired: (*unstructured.Unstructured)(nil), live: d, want: "desired: Invalid value: is nil"},
		{name: "a plain value", desired: 1, live: new(int), want: "not an object"},
		{name: "two types", desired: &appsv1.StatefulSet{}, live: d, want: "v1.StatefulSet, which cannot be compared with a v1.Deployment"},
		{name: "two kinds", desired: u(secret, ""), live: u(configMap, ""), want: "v1 Secret, which cannot be compared with a v1 ConfigMap"},
		{name: "a kind and a type", desired: u(custom, ""), live: d, want: "Widget cannot be compared"},
		{name: "a cyclic struct", desired: loop, live: loop, want: "cyclic"},
		{name: "a cyclic map", desired: cyclic, live: cyclic, want: "cyclic"},
		{name: "a pointer to itself", desired: object{"p": selfPointer}, live: object{}, want: "cyclic"},
		{name: "deep nesting", desired: deep, live: deep, want: "more than 200 levels"},
		{name: "a small value that unfolds without end", desired: doubling, live: doubling, want: "more than 2000000 values"},
		{name: "a function", desired: object{"f": func() {}}, live: object{}, want: "desired.f: Invalid value: holds a func()"},
		{name: "no number", desired: object{"x": math.Inf(1)}, live: object{"x": math.Inf(1)}, want: "finite"},
		{name: "text for a number", desired: u(deployment.spec(), "replicas: '3'"), live: u(deployment.spec(), "replicas: '3'"), want: "desired.spec.replicas: Invalid value: must be a number"},
		{name: "no quantity", desired: u(container, "resources: {limits: {cpu: lots}}"), live: d, want: "limits.cpu: Invalid value: must be a quantity"},
		{name: "an endless quantity", desired: u(container, "resources: {limits: {cpu: '1e999999999'}}"), live: d, want: "must be a quantity"},
		{name: "a secret that is not base64", desired: u(secret, "data: {k: hunter2!}"), live: &corev1.Secret{}, want: "data.k: Invalid value: must be a string in base64"},
		{name: "a field that live cannot hold", desired: u(deployment.spec(), "replica: 1"), live: d, want: "desired.spec.replica: Invalid value: is not a field"},
		{name: "a function in a list", desired: object{"l": []any{func() {}}}, live: object{"l": []any{}}, opts: options{specdiff.AllowAdditions()}, want: "desired.l[0]"},
		{name: "one in live, where desired has a zero", desired: object{"f": false}, live: object{"f": func() {}}, want: "live.f"},
		{name: "one that only live has, beside a difference", desired: object{"a": "x"}, live: object{"a": "y", "b": object{"f": func() {}}}, want: "live.b.f"},
		{name: "a bad value that Equate would take", desired: u(deployment.spec(), "strategy: {type: 1}"), live: u(deployment.spec(), "strategy: {type: 1}"), opts: options{specdiff.Equate("spec.strategy", func(_, _ any) bool { return true })}, want: "must be a string"},
		{name: "one in a member that is ignored", desired: u(pod, "tolerations: [{key: 1}]"), live: u(pod, "tolerations: [{key: 1}]"), opts: options{specdiff.Ignore("spec.tolerations[*].key"), specdiff.Previous(u(pod, ""))}, want: "must be a string"},
		{name: "one that the server would rewrite", desired: u(secret, "stringData: {k: 1}"), live: u(secret, "data: {k: MQ==}"), want: "desired.stringData.k"},
		{name: "or drop", desired: u(podSpec, "serviceAccount: 1, serviceAccountName: a"), live: u(podSpec, "serviceAccountName: a"), want: "serviceAccount: Invalid value: must be a string"},
		{name: "a misspelled field of a beta kind's metadata", desired: u(beta, ""), live: u(beta, ""), opts: options{specdiff.Ignore("metadata.label")}, want: `no field "label"`},
		{name: "a bad previous", desired: d, live: d, opts: options{specdiff.Previous(cyclic)}, want: "previous.self"},

		{name: "a nil option", opts: options{nil}, want: "one is nil"},
		{name: "a malformed path", opts: options{specdiff.Ignore("spec..x")}, want: `Ignore: Invalid value: path "spec..x"`},
		{name: "a misspelled field", opts: options{specdiff.Ignore("spec.replica")}, want: `spec has no field "replica"`},
		{name: "a list without a choice", opts: options{specdiff.Exact("spec.template.spec.containers.env")}, want: "is a list"},
		{name: "a choice without a list", opts: options{specdiff.AllowAdditions("spec[0]")}, want: "not a list"},
		{name: "an unquoted dotted key", opts: options{specdiff.Ignore("metadata.labels.a.b")}, want: `["a.b"]`},
		{name: "a key that items lack", opts: options{specdiff.Ignore("spec.template.spec.containers[nam=a]")}, want: `without a field "nam"`},
		{name: "a wildcard that leads nowhere", opts: options{specdiff.Ignore("*.nothing.here")}, want: "no field of the object"},
		{name: "keys for a struct", opts: options{specdiff.ListKeys("spec", "name")}, want: "not a list"},
		{name: "a key that is a list", opts: options{specdiff.ListKeys("spec.template.spec.containers", "args")}, want: "not a single value"},
		{name: "no keys", opts: options{specdiff.ListKeys("spec")}, want: "one or more"},
		{name: "no function", opts: options{specdiff.Equate[string]("spec", nil)}, want: "needs a function"},
		{name: "a function for another type", desired: u(configMap, "data: {a: x}"), live: u(configMap, "data: {a: x}"), opts: options{specdiff.Equate("data.a", func(_, _ int) bool { return true })}, want: "desired.data.a: Invalid value: cannot be read as the int"},
		{name: "no owner", opts: options{specdiff.Track("")}, want: "owner"},
		{name: "no manager", opts: options{specdiff.Applied("")}, want: "manager"},
		{name: "no memo", opts: options{specdiff.Remembering(nil)}, want: "Memo"},
		{name: "two owners", opts: options{specdiff.Track("a"), specdiff.Track("b")}, want: "once"},
		{name: "two histories", opts: options{specdiff.Track("a"), specdiff.Applied("a")}, want: "cannot be combined"},
		{name: "a record on a template", desired: &d.Spec.Template, live: &corev1.PodTemplateSpec{}, opts: options{specdiff.Track("a")}, want: "whole object"},
		{name: "a record on a template as a map", desired: object{"metadata": object{}}, live: object{"metadata": object{}}, opts: options{specdiff.Track("a")}, want: "whole object"},
		{name: "no schema", opts: options{specdiff.Schema([]byte(`{"a":1}`))}, want: "neither"},
		{name: "a broken schema", opts: options{specdiff.Schema([]byte(`{"a":`))}, want: "not an object in JSON or YAML"},
		{name: "a huge schema", opts: options{specdiff.Schema([]byte(strings.Repeat(" ", 5<<20)))}, want: "larger than"},
		{name: "a schema for a built-in kind", opts: options{specdiff.Schema([]byte(widgetCRD))}, want: "custom resource"},
		{name: "a schema of other versions", desired: u(kind("a.io/v9", "Widget"), ""), live: u(kind("a.io/v9", "Widget"), ""), opts: options{specdiff.Schema([]byte(widgetCRD))}, want: `version "v9"`},
		{name: "a schema of several versions", desired: &database{}, live: &database{}, opts: options{specdiff.Schema([]byte(widgetCRD))}, want: "several versions"},
		{name: "a path that the schema lacks", desired: u(custom, ""), live: u(custom, ""), opts: options{specdiff.Schema([]byte(widgetCRD)), specdiff.Ignore("spec.zone")}, want: `no field "zone"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if tt.desired == nil && tt.live == nil {
				tt.desired, tt.live = d, d.DeepCopy()
			}
			matches, err := specdiff.Matches(tt.desired, tt.live, tt.opts...)
			assert.False(t, matches)
			require.ErrorContains(t, err, tt.want)
			assert.NotContains(t, err.Error(), "hunter2")
			var fieldErr *field.Error
			require.ErrorAs(t, err, &fieldErr)
			if !strings.Contains(tt.want, "values") { // once is slow enough
				_, err = specdiff.MergeInto(tt.desired, tt.live, tt.opts...)
				require.ErrorContains(t, err, tt.want)
			}
			assert.True(t, reflect.DeepEqual(d, &appsv1.Deployment{}))
		})
	}
}

func TestAMergeDecodesNoEndlessQuantity(t *testing.T) {
	var live struct{ Sizes map[int]resource.Quantity }
	_, err := specdiff.MergeInto(object{"Sizes": object{"1": "1e-999999999"}}, &live)
	require.ErrorContains(t, err, "desired.Sizes: Invalid value: cannot be held")
}

func TestListsWithinListsTakeNoExponentialTime(t *testing.T) {
	wrap := func(v any) any { return []any{object{"in": v}} }
	desired, live := nested(90, wrap), nested(89, wrap)
	diff, err := specdiff.Compare(desired, live)
	require.NoError(t, err)
	assert.Len(t, diff, 1)
}
