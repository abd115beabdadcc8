package specdiff_test

import (
	"fmt"
	"maps"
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

func listIn(root, path string, item func(name, version string) any) func([]int, string) object {
	return func(items []int, version string) object {
		values := make([]any, len(items))
		for k, i := range items {
			values[k] = item(strconv.Itoa(i), version)
		}
		apiVersion, kind, _ := strings.Cut(root, " ")
		content := object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"uid": "1"}}
		_ = unstructured.SetNestedField(content, values, strings.Split(path, ".")...)
		return content
	}
}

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
	}
)

// BenchmarkGrowth merges each kind of list with Track at two sizes, one ten times the other, and gives the ratio of
// the quickest runs. In custom resources the server has added a default to every member.
func BenchmarkGrowth(b *testing.B) {
	edits := map[string]func(items []int) ([]int, string){
		"change": func(items []int) ([]int, string) { return items, "new" },
		"move":   func(items []int) ([]int, string) { slices.Reverse(items); return items, "old" },
		"go": func(items []int) ([]int, string) {
			return slices.DeleteFunc(items, func(i int) bool { return i%2 == 0 }), "old"
		},
	}
	track := specdiff.Track("me")
	for _, l := range lists {
		for _, name := range slices.Sorted(maps.Keys(edits)) {
			b.Run(l.name+"/"+name, func(b *testing.B) {
				var desired, live [2]object
				for k, n := range []int{200, 2000} {
					items := make([]int, n)
					for i := range items {
						items[i] = i
					}
					live[k] = l.build(items, "old")
					_, err := specdiff.MergeInto(l.build(items, "old"), live[k], track)
					require.NoError(b, err)
					if spec := live[k]["spec"]; live[k]["kind"] == "Widget" {
						live[k]["spec"] = withDefaults(spec, true)
					}
					desired[k] = l.build(edits[name](items))
				}
				quickest := [2]time.Duration{time.Hour, time.Hour}
				for b.Loop() {
					for k := range quickest {
						target, start := maps.Clone(live[k]), time.Now()
						_, err := specdiff.MergeInto(desired[k], target, track)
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
