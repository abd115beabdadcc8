package specdiff_test

import (
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// The comparison with peers is in internal/e2e/peers.

func TestAMatchAllocatesNothing(t *testing.T) {
	check := func(t *testing.T, desired, live apiObject) {
		ignore := specdiff.Ignore("spec.replicas")
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			plain, _ := specdiff.Matches(desired, live)
			ignoring, _ := specdiff.Matches(desired, live, ignore)
			if !plain || !ignoring {
				t.Error("they do not match")
			}
		}))
	}
	t.Run("defaults and a sidecar", func(t *testing.T) {
		const app = "{name: app, image: a, ports: [{containerPort: 1}], resources: {limits: {cpu: 1000m}}, livenessProbe: {httpGet: {port: http}}}"
		check(t, typed.of(t, podSpec.parse(t, "containers: ["+app+"]")), typed.of(t, podSpec.stored(t, "dnsPolicy: ClusterFirst, containers: [{name: proxy}, "+app+"]")))
	})
	t.Run("real Deployments", func(t *testing.T) {
		for _, p := range readPairs(t) {
			if p.Desired["kind"] == "Deployment" {
				check(t, typed.of(t, p.Desired), typed.of(t, p.Live))
			}
		}
	})
}

// A list builds an object whose list has the items with these numbers, each in a version.
type list struct {
	name  string
	build func(items []int, version string) object
}

// A listUse is a list whose growth shows only with an option, or in one form.
type listUse struct {
	list
	opts    options
	history string // Previous, Applied or none; Track if it is empty
	typed   bool
}

func listIn(root, path string, item func(name, version string) any) func([]int, string) object {
	return func(items []int, version string) object {
		values := make([]any, len(items))
		for k, i := range items {
			values[k] = item(strconv.Itoa(i), version)
		}
		apiVersion, kind, _ := strings.Cut(root, " ")
		content := object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"uid": "1", "resourceVersion": "1"}}
		_ = unstructured.SetNestedField(content, values, strings.Split(path, ".")...)
		return content
	}
}

// mapIn is listIn for a map.
func mapIn(root, path string) func([]int, string) object {
	return func(items []int, version string) object {
		content, values := listIn(root, path, nil)(nil, version), object{}
		for _, i := range items {
			values["k"+strconv.Itoa(i)] = version + "A" // which is base64 too
		}
		_ = unstructured.SetNestedField(content, values, strings.Split(path, ".")...)
		return content
	}
}

// beside adds the spec of a second object, which has all the items whatever the first has left, to that of the first.
func beside(first, second func([]int, string) object) func([]int, string) object {
	return func(items []int, version string) object {
		content := first(items, version)
		maps.Copy(content["spec"].(object), second(upTo(slices.Max(items)+1), "old")["spec"].(object))
		return content
	}
}

// withNewClaim gives a StatefulSet a claim template as soon as anything else is edited.
func withNewClaim(build func([]int, string) object) func([]int, string) object {
	return func(items []int, version string) object {
		content := build(items, version)
		if version != "old" || items[0] != 0 {
			content["spec"].(object)["volumeClaimTemplates"] = []any{object{"metadata": object{"name": "claim"}}}
		}
		return content
	}
}

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

// bitsOf returns a member with a field for each bit of its number. Those that are nil are left out.
func bitsOf(name, version string, one, zero any) object {
	number, _ := strconv.Atoi(name)
	number *= 1237 // odd, so that all stay distinct, and a short list's members have as many fields as a long one's
	member := object{"v": version}
	for bit := range 11 {
		if value := []any{zero, one}[number>>bit&1]; value != nil {
			member["b"+strconv.Itoa(bit)] = value
		}
	}
	return member
}

const aDeployment, aStatefulSet = "apps/v1 Deployment", "apps/v1 StatefulSet"

const widget, aPod = "example.com/v1 Widget", "v1 PodTemplate"

var (
	lists = []list{
		{"groups of rules", listIn(widget, "spec.groups", func(name, version string) any {
			return object{"name": name, "rules": []any{object{"alert": "a" + name, "expr": version + name}}}
		})},
		{"members with keys of their own", listIn(widget, "spec.items", func(name, version string) any {
			return object{"name": name, "labels": object{"k" + name: version}}
		})},
		{"members that combine few values", listIn(widget, "spec.items", func(name, version string) any {
			member := object{"v": version}
			for i, digit := range fmt.Sprintf("%04s", name) {
				member["d"+strconv.Itoa(i)] = string(digit)
			}
			return member
		})},
		{"shared with the server", listIn("v1 Pod", "spec.tolerations", func(name, version string) any { return object{"key": name, "value": version} })},
		{"equal members", listIn(widget, "spec.items", func(_, version string) any { return object{"a": "a", "b": version} })},
		{"one member with a long list", func(items []int, version string) object {
			content := listIn(widget, "spec.inner", func(name, version string) any { return object{"name": name, "v": version} })(items, version)
			content["spec"] = object{"outer": []any{content["spec"]}}
			return content
		}},
		{"keyed", listIn(aPod, "template.spec.volumes", func(name, version string) any { return object{"name": name, "hostPath": object{"path": version}} })},
		{"keyed and ordered", listIn(aPod, "template.spec.initContainers", func(name, version string) any { return object{"name": name, "image": version} })},
		{"repeated keys", listIn(aPod, "template.spec.hostAliases", func(name, version string) any { return object{"ip": "ip", "hostnames": []any{name + version}} })},
		{"atomic and unordered", listIn(aPod, "template.spec.tolerations", func(name, version string) any { return object{"key": name, "value": version} })},
		{"set", listIn(aPod, "metadata.finalizers", func(name, version string) any { return name + version })},
		{"scalars", listIn(widget, "spec.args", func(name, version string) any { return name + version })},
		{"optional fields", optionalFields},
		{"optional fields, of which one has a default", listIn(widget, "spec.items", func(name, version string) any {
			member := bitsOf(name, version, "x", nil)
			if len(member)%2 == 0 {
				member["d"] = "default"
			}
			return member
		})},
		{"optional fields further down", listIn(widget, "spec.items", func(name, version string) any {
			return object{"match": object{"any": []any{bitsOf(name, version, "x", nil)}}}
		})},
		{"containers that drop a request", listIn("v1 Pod", "spec.containers", func(name, version string) any {
			resources := object{"limits": object{"cpu": "1"}}
			if version == "old" {
				resources["requests"] = object{"cpu": "1", "memory": "1Gi"}
			} else {
				resources["requests"] = object{"memory": "1Gi"}
			}
			return object{"name": name, "resources": resources}
		})},
		{"mounts beside a new claim", withNewClaim(func(items []int, version string) object {
			mounts := listIn(aStatefulSet, "volumeMounts", func(name, version string) any { return object{"name": version, "mountPath": name} })(items, version)
			return listIn(aStatefulSet, "spec.template.spec.containers", func(name, _ string) any {
				return object{"name": name, "volumeMounts": mounts["volumeMounts"]}
			})([]int{0}, version)
		})},
		{"containers beside a new claim", withNewClaim(listIn(aStatefulSet, "spec.template.spec.containers", func(name, version string) any {
			return object{"name": name + version, "volumeMounts": []any{object{"name": name, "mountPath": "/"}}}
		}))},
		{"volumes beside many claims", beside(
			listIn(aStatefulSet, "spec.template.spec.volumes", func(name, version string) any { return object{"name": name + version} }),
			listIn(aStatefulSet, "spec.volumeClaimTemplates", func(name, _ string) any { return object{"metadata": object{"name": name}} }))},
		{"labels beside a selector", labelsBesideSelector},
		{"labels beside expressions", beside(mapIn(aDeployment, "spec.template.metadata.labels"),
			listIn(aDeployment, "spec.selector.matchExpressions", func(name, _ string) any { return object{"key": "k" + name, "operator": "Exists"} }))},
		{"keys that move to binaryData", func(items []int, version string) object {
			return mapIn("v1 ConfigMap", map[string]string{"old": "data", "new": "binaryData"}[version])(items, version)
		}},
	}

	optionalFields       = listIn(widget, "spec.items", func(name, version string) any { return bitsOf(name, version, "x", nil) })
	labelsBesideSelector = beside(mapIn(aDeployment, "spec.template.metadata.labels"), mapIn(aDeployment, "spec.selector.matchLabels"))

	listUses = []listUse{
		{list: list{"optional fields with Previous", optionalFields}, history: "Previous"},
		{list: list{"optional fields without a history", optionalFields}, history: "none"},
		{list: list{"optional fields with Exact", optionalFields}, opts: options{specdiff.Exact("spec")}},
		{list: list{"booleans with Applied", listIn(widget, "spec.items", func(name, version string) any { return bitsOf(name, version, true, false) })}, history: "Applied"},
		{list: list{"optional zeros with Applied", listIn(widget, "spec.items", func(name, version string) any { return bitsOf(name, version, false, nil) })}, history: "Applied"},
		{list: list{"typed labels beside a selector", labelsBesideSelector}, typed: true},
		{list: list{"ignored stringData", mapIn("v1 Secret", "stringData")}, opts: options{specdiff.Ignore("stringData")}},
		{
			list: list{"told apart by an equated field", listIn(widget, "spec.items", func(name, version string) any { return object{"id": name, "v": version} })},
			opts: options{specdiff.Equate("spec.items[*].id", strings.EqualFold)},
		},
		{
			list: list{"fixed maps that go from keyed items", listIn(widget, "spec.items", func(name, version string) any {
				return object{"name": name, version: object{"k": "v"}}
			})},
			opts: options{specdiff.Schema([]byte(crdOf("example.com", "Widget", "properties: {items: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], "+
				"items: {type: object, properties: {name: {type: string}, old: {type: object, additionalProperties: {type: string}, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}")))},
		},
	}
)

// stored returns what the server holds after a write of the items, and the options of the next merge. In custom
// resources it has added a default to every member, unless that would keep an apply from matching.
func (l listUse) stored(b *testing.B, items []int) (object, options) {
	written, live, opts := l.build(items, "old"), l.build(items, "old"), slices.Clip(l.opts)
	switch l.history {
	case "":
		opts = append(opts, specdiff.Track("me"))
		_, err := specdiff.MergeInto(written, live, opts...)
		require.NoError(b, err)
	case "Previous":
		opts = append(opts, specdiff.Previous(written))
	case "Applied":
		fields := object{"f:spec": object{"f:items": object{}}}
		live["metadata"].(object)["managedFields"] = []any{object{"manager": "me", "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsV1": fields}}
		return live, append(opts, specdiff.Applied("me"))
	}
	if live["kind"] == "Widget" {
		live["spec"] = withDefaults(live["spec"], true)
	}
	return live, opts
}

// copies returns a function that gives shallow copies of content in the list's form, since a merge changes no more.
func (l listUse) copies(b *testing.B, content object) func() any {
	if !l.typed {
		return func() any { return maps.Clone(content) }
	}
	original := reflect.ValueOf(typed.of(b, content)).Elem()
	return func() any {
		copied := reflect.New(original.Type())
		copied.Elem().Set(original)
		return copied.Interface()
	}
}

// BenchmarkGrowth merges each kind of list at two sizes, one ten times the other, and gives the ratio of the
// quickest runs. Garbage is collected between the runs, since only a short one could otherwise escape that.
func BenchmarkGrowth(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	edits := map[string]func(items []int) ([]int, string){
		"change": func(items []int) ([]int, string) { return items, "new" },
		"move":   func(items []int) ([]int, string) { slices.Reverse(items); return items, "old" },
		"go": func(items []int) ([]int, string) {
			return slices.DeleteFunc(items, func(i int) bool { return i%2 == 0 }), "old"
		},
	}
	var uses []listUse
	for _, l := range lists {
		uses = append(uses, listUse{list: l})
	}
	for _, l := range append(uses, listUses...) {
		for _, name := range slices.Sorted(maps.Keys(edits)) {
			b.Run(l.name+"/"+name, func(b *testing.B) {
				var desired, live [2]func() any
				var opts [2]options
				for k, n := range []int{200, 2000} {
					var stored object
					stored, opts[k] = l.stored(b, upTo(n))
					desired[k], live[k] = l.copies(b, l.build(edits[name](upTo(n)))), l.copies(b, stored)
				}
				quickest := [2]time.Duration{time.Hour, time.Hour}
				for b.Loop() {
					for k := range quickest {
						source, target := desired[k](), live[k]()
						runtime.GC()
						start := time.Now()
						_, err := specdiff.MergeInto(source, target, opts[k]...)
						quickest[k] = min(quickest[k], time.Since(start))
						require.NoError(b, err)
					}
				}
				b.ReportMetric(float64(quickest[1]), "ns/op")
				b.ReportMetric(float64(quickest[1])/float64(quickest[0]), "x")
			})
		}
	}
}
