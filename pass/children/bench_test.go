package children_test

import (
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
func settled(b *testing.B, n int) (children.Request, []pass.Object) {
	s := newServer(b, true)
	r := s.request
	r.Owner = s.form(parse("v1 ConfigMap owner", "metadata: {namespace: ns, uid: owner-1}"))
	for i := range n {
		name := "child-" + strconv.Itoa(i)
		r.Children = append(r.Children, children.Child{Desired: s.form([]*loose{
			config(name), deployment(name), parse("v1 Service "+name, "spec: {selector: {app: a}, ports: [{port: 80}]}"),
		}[i%3])})
	}
	first, err := children.Run(r, s.send)
	require.NoError(b, err)
	var live []pass.Object
	configMaps, deployments, services := &corev1.ConfigMapList{}, &appsv1.DeploymentList{}, &corev1.ServiceList{}
	for _, c := range first.Children {
		name := c.Object.Kind + " " + c.Object.Name
		if c.Object.Kind == "Deployment" {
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

// The objects are about as small as their kinds allow, which is the hardest case for the ratio.
func BenchmarkSettled(b *testing.B) {
	for _, n := range []int{50, 500, 5000} {
		r, live := settled(b, n)
		b.Run("Run/"+strconv.Itoa(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result, err := children.Run(r, func(pass.Call) error { panic("a settled set sends nothing") })
				if result.Ready.Status != "True" {
					b.Fatal(result.Ready, err)
				}
			}
		})
		for name, options := range map[string][]specdiff.Option{"Matches/": nil, "MatchesWithTrack/": {specdiff.Track(r.Manager)}} {
			b.Run(name+strconv.Itoa(n), func(b *testing.B) {
				for b.Loop() {
					for i, c := range r.Children {
						if matches, err := specdiff.Matches(c.Desired, live[i], options...); !matches {
							b.Fatal(err)
						}
					}
				}
			})
		}
	}
}
