package children_test

import (
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// settled returns a request for n typed children, of three kinds in turn, and the live object of each.
func settled(b *testing.B, n int, typical bool) (children.Request, []pass.Object) {
	s := newServer(b, true)
	r := s.request
	r.Owner = s.form(parse("v1 Service owner", "metadata: {namespace: ns, uid: owner-1}, status: {conditions: [{type: Ready, status: 'True'}]}"))
	var labels, app string
	if typical {
		labels = "metadata: {labels: {app.kubernetes.io/name: shop, app.kubernetes.io/instance: main, app.kubernetes.io/managed-by: op}}"
		app = pods(`containers: [{name: app, image: a, args: [serve, --port=80], ports: [{name: http, containerPort: 80}],
			env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}, {name: D, value: d}],
			resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}, readinessProbe: {httpGet: {port: http}}}]`)
	}
	for i := range n {
		name := "child-" + strconv.Itoa(i)
		r.Children = append(r.Children, children.Child{Desired: s.form([]*loose{
			config(name, labels), deployment(name, labels, app), parse("v1 Service "+name, labels, "spec: {selector: {app: a}, ports: [{port: 80}]}"),
		}[i%3])})
	}
	_, err := children.Run(r, s.send)
	require.NoError(b, err)
	var live []pass.Object
	configMaps, deployments, services := &corev1.ConfigMapList{}, &appsv1.DeploymentList{}, &corev1.ServiceList{}
	for _, c := range r.Children {
		name := reflect.TypeOf(c.Desired).Elem().Name() + " " + c.Desired.GetName()
		if _, ok := c.Desired.(*appsv1.Deployment); ok {
			s.rolledOut(name)
		}
		live = append(live, s.form(s.get(name)))
		switch o := live[len(live)-1].(type) {
		case *corev1.ConfigMap:
			configMaps.Items = append(configMaps.Items, *o)
		case *appsv1.Deployment:
			deployments.Items = append(deployments.Items, *o)
		case *corev1.Service:
			services.Items = append(services.Items, *o)
		}
	}
	r.Live = []runtime.Object{configMaps, deployments, services}
	return r, live
}

// Objects that are as small as their kinds allow are the hardest case for the ratio.
func BenchmarkSettled(b *testing.B) {
	for _, size := range []struct {
		name string
		n    int
	}{{"smallest", 50}, {"typical", 50}, {"typical", 500}, {"typical", 5000}} {
		b.Run(size.name+strconv.Itoa(size.n), func(b *testing.B) {
			r, live := settled(b, size.n, size.name == "typical")
			b.Run("Run", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					result, err := children.Run(r, func(pass.Call) error { panic("a settled set sends nothing") })
					if result.Ready.Status != "True" {
						b.Fatal(result.Ready, err)
					}
				}
			})
			b.Run("Matches", func(b *testing.B) { matchAll(b, r, live) })
			b.Run("MatchesWithTrack", func(b *testing.B) { matchAll(b, r, live, specdiff.Track(r.Manager)) })
		})
	}
}

func matchAll(b *testing.B, r children.Request, live []pass.Object, options ...specdiff.Option) {
	for b.Loop() {
		for i, c := range r.Children {
			if matches, err := specdiff.Matches(c.Desired, live[i], options...); !matches {
				b.Fatal(err)
			}
		}
	}
}
