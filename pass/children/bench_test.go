package children_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// A shape is the children that a set repeats, each under the name that it is given.
type shape struct {
	children func(name string) set
	webhook  func(*loose)
}

const typicalLabels = "metadata: {labels: {app.kubernetes.io/name: shop, app.kubernetes.io/instance: main, app.kubernetes.io/managed-by: op}}"

func typicalDeployment(name string, pieces ...string) *loose {
	return merged(deployment(name, typicalLabels, pods(`containers: [{name: app, image: a, args: [serve, --port=80], ports: [{name: http, containerPort: 80}],
		env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}, {name: D, value: d}],
		resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}, readinessProbe: {httpGet: {port: http}}}]`)), pieces...)
}

var shapes = map[string]shape{
	// Objects that are as small as their kinds allow are the hardest case for the ratio.
	"smallest": {children: func(name string) set { return of(config(name), deployment(name), service(name)) }},
	"typical": {children: func(name string) set {
		return of(config(name, typicalLabels), typicalDeployment(name), service(name, typicalLabels))
	}},
	"once": {children: func(name string) set {
		return set{{Desired: merged(secret(name, "x"), typicalLabels), Once: []string{"data.password"}}}
	}},
	"rolling": {children: func(name string) set {
		return set{{Desired: config(name, typicalLabels)}, {Desired: typicalDeployment(name, mounting(name)), RollOnConfigChange: true}}
	}},
	"rewritten": {
		children: func(name string) set { return of(typicalDeployment(name)) },
		webhook:  func(o *loose) { o.Object = merged(o, "metadata: {labels: {app.kubernetes.io/name: theirs}}").Object },
	},
}

// settled returns a request for n typed children, and the live object of each.
func settled(t testing.TB, n int, shape shape) (children.Request, []pass.Object) {
	s := newWorld(t, true)
	r := s.request
	r.Owner = s.form(parse("v1 Service owner", "metadata: {namespace: ns, uid: owner-1}, status: {conditions: [{type: Ready, status: 'True'}]}"))
	for i := 0; len(r.Children) < n; i++ {
		for _, c := range shape.children("child-" + strconv.Itoa(i)) {
			c.Desired = s.form(c.Desired.(*loose))
			r.Children = append(r.Children, c)
		}
	}
	r.Children, s.webhook = r.Children[:n], shape.webhook
	for written := false; !written; {
		result, err := children.Run(r, s.send)
		require.NoError(t, err)
		written = !slices.ContainsFunc(result.Children, func(c children.ChildStatus) bool { return c.Reason == pass.ReasonUnfinished })
	}
	var live []pass.Object
	configMaps, secrets, deployments, services := &corev1.ConfigMapList{}, &corev1.SecretList{}, &appsv1.DeploymentList{}, &corev1.ServiceList{}
	for _, c := range r.Children {
		stored := c.Desired.DeepCopyObject().(pass.Object)
		stored.SetNamespace("ns")
		s.cluster.Edit(stored, func() {
			if d, ok := stored.(*appsv1.Deployment); ok {
				d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
			}
		})
		live = append(live, stored)
		switch o := live[len(live)-1].(type) {
		case *corev1.ConfigMap:
			configMaps.Items = append(configMaps.Items, *o)
		case *corev1.Secret:
			secrets.Items = append(secrets.Items, *o)
		case *appsv1.Deployment:
			deployments.Items = append(deployments.Items, *o)
		case *corev1.Service:
			services.Items = append(services.Items, *o)
		}
	}
	r.Live = []runtime.Object{configMaps, secrets, deployments, services}
	return r, live
}

func runSettled(t testing.TB, r children.Request) {
	if result, err := children.Run(r, func(pass.Call) error { panic("a settled set sends nothing") }); result.Ready.Status != "True" {
		t.Fatal(result.Ready, err)
	}
}

// Where specdiff has a difference to describe, what it allocates for that is taken off.
func TestASettledPassCopiesNoChild(t *testing.T) {
	for _, tt := range []struct {
		name, shape string
		most        float64 // allocations for each further child
	}{
		{"plain children cost no allocation", "typical", 0.5},
		{"a value of Once is looked up", "once", 14},
		{"a checksum copies only the way to its place", "rolling", 18},
		{"rewritten values cost their digests", "rewritten", 22},
	} {
		t.Run(tt.name, func(t *testing.T) {
			own := func(n int) float64 {
				r, live := settled(t, n, shapes[tt.shape])
				all, track := testing.AllocsPerRun(5, func() { runSettled(t, r) }), specdiff.Track(r.Manager)
				if tt.shape != "typical" && tt.shape != "rewritten" { // with the pass's options the others match, which is free
					return all
				}
				return all - testing.AllocsPerRun(5, func() {
					for i, c := range r.Children {
						must(specdiff.Compare(c.Desired, live[i], track))
					}
				})
			}
			assert.LessOrEqual(t, (own(36)-own(6))/30, tt.most)
		})
	}
}

func BenchmarkSettled(b *testing.B) {
	for _, size := range []struct {
		shape string
		n     int
		ratio bool // plain Matches says that they match
	}{
		{"smallest", 50, true}, {"typical", 50, true}, {"typical", 500, true}, {"typical", 5000, true},
		{"once", 50, false}, {"rolling", 50, false}, {"rewritten", 50, false},
	} {
		b.Run(size.shape+strconv.Itoa(size.n), func(b *testing.B) {
			r, live := settled(b, size.n, shapes[size.shape])
			track := specdiff.Track(r.Manager)
			var run, tracked, plain []time.Duration
			for b.Loop() {
				start := time.Now()
				runSettled(b, r)
				run = append(run, time.Since(start))
				if size.ratio { // the three take turns, so that the machine's load is the same for all
					tracked, plain = append(tracked, matchAll(b, r, live, track)), append(plain, matchAll(b, r, live))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(run)/float64(size.n), "ns/child")
			b.ReportMetric(testing.AllocsPerRun(3, func() { runSettled(b, r) })/float64(size.n), "allocs/child")
			if size.ratio {
				b.ReportMetric(median(run)/median(tracked), "xMatchesWithTrack")
				b.ReportMetric(median(run)/median(plain), "xMatches")
			}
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
