package children_test

import (
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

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
			track := specdiff.Track(r.Manager)
			var run, tracked, plain []time.Duration
			for b.Loop() {
				start := time.Now()
				result, err := children.Run(r, func(pass.Call) error { panic("a settled set sends nothing") })
				run = append(run, time.Since(start))
				if result.Ready.Status != "True" {
					b.Fatal(result.Ready, err)
				}
				tracked, plain = append(tracked, matchAll(b, r, live, track)), append(plain, matchAll(b, r, live))
			}
			// The three take turns, so that the machine's load is the same for all.
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(run)/float64(size.n), "ns/child")
			b.ReportMetric(median(run)/median(tracked), "xMatchesWithTrack")
			b.ReportMetric(median(run)/median(plain), "xMatches")
		})
	}
}

func matchAll(b *testing.B, r children.Request, live []pass.Object, options ...specdiff.Option) time.Duration {
	start := time.Now()
	for i, c := range r.Children {
		if matches, err := specdiff.Matches(c.Desired, live[i], options...); !matches {
			b.Fatal(err)
		}
	}
	return time.Since(start)
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
