package peers_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// deployment is a real pair in both forms.
type deployment struct {
	desired, live               *appsv1.Deployment
	untypedDesired, untypedLive *unstructured.Unstructured
}

func (d deployment) deepDerivative() bool {
	return equality.Semantic.DeepDerivative(d.desired.Spec, d.live.Spec) && equality.Semantic.DeepDerivative(d.desired.Labels, d.live.Labels) &&
		equality.Semantic.DeepDerivative(d.desired.Annotations, d.live.Annotations)
}

// A path prepares one call on a pair of its own. Before, if there is one, runs before each call and is not timed.
type path struct {
	name    string
	prepare func(b *testing.B, d deployment) (call func() bool, before func())
	// peer is what the call is held against, where that is not DeepDerivative on the typed pair.
	peer func(d deployment) func() bool
}

func matching(desired, live any, opts ...specdiff.Option) (func() bool, func()) {
	return func() bool {
		matches, _ := specdiff.Matches(desired, live, opts...)
		return matches
	}, nil
}

func (d deployment) tracked(b *testing.B) deployment {
	require.NoError(b, adoptByTrack(pair{d.desired, d.live}))
	return d
}

func (d deployment) withOtherImage() deployment {
	d.live.Spec.Template.Spec.Containers[0].Image += "-other"
	return d
}

// report is a custom resource with the values that have more than one spelling, or no type.
type report struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              reportSpec `json:"spec"`
}

type reportSpec struct {
	Template corev1.PodTemplateSpec `json:"template"`
	Ratio    float64                `json:"ratio,omitempty"`
	Since    *metav1.Time           `json:"since,omitempty"`
	Config   runtime.RawExtension   `json:"config,omitempty"`
}

func (d deployment) reports(set func(*reportSpec)) (desired, live *report) {
	desired, live = &report{ObjectMeta: d.desired.ObjectMeta}, &report{ObjectMeta: d.live.ObjectMeta}
	desired.Spec.Template, live.Spec.Template = d.desired.Spec.Template, d.live.Spec.Template
	set(&desired.Spec)
	set(&live.Spec)
	return desired, live
}

func customResource(name string, set func(*reportSpec)) path {
	return path{name: name, prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		desired, live := d.reports(set)
		_, err := specdiff.MergeInto(desired, live, track)
		require.NoError(b, err)
		return matching(desired, live, track)
	}}
}

// applied gives live the managedFields of an apply of desired, by the server's own code.
func (d deployment) applied(b *testing.B) deployment {
	gvk := appsv1.SchemeGroupVersion.WithKind("Deployment")
	manager, err := managedfields.NewDefaultFieldManager(applyconfigurations.NewTypeConverter(scheme.Scheme), scheme.Scheme, scheme.Scheme, scheme.Scheme, gvk, gvk.GroupVersion(), "", nil)
	require.NoError(b, err)
	text, err := json.Marshal(d.desired)
	require.NoError(b, err)
	sent := &unstructured.Unstructured{}
	require.NoError(b, sent.UnmarshalJSON(text))
	result, err := manager.Apply(&appsv1.Deployment{TypeMeta: d.desired.TypeMeta}, sent, "me", true)
	require.NoError(b, err)
	d.live.ManagedFields = result.(metav1.Object).GetManagedFields()
	return d
}

var paths = []path{
	{name: "Matches", prepare: func(_ *testing.B, d deployment) (func() bool, func()) { return matching(d.desired, d.live) }},
	{name: "Track", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		return matching(d.desired, d.tracked(b).live, track)
	}},
	{name: "TrackRemembering", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		memo := &specdiff.Memo{}
		_, err := memo.Remember(d.desired, d.tracked(b).live, track)
		require.NoError(b, err)
		return matching(d.desired, d.live, track, specdiff.Remembering(memo))
	}},
	{name: "RewrittenImage", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		memo := &specdiff.Memo{}
		_, err := memo.Remember(d.desired, d.tracked(b).withOtherImage().live, track)
		require.NoError(b, err)
		return matching(d.desired, d.live, track, specdiff.Remembering(memo))
	}},
	{name: "Reversed", prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
		spec := &d.live.Spec.Template.Spec
		slices.Reverse(spec.Containers)
		slices.Reverse(spec.Volumes)
		for _, container := range spec.Containers {
			slices.Reverse(container.Ports)
		}
		return matching(d.desired, d.live)
	}},
	{name: "Exact", prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
		return matching(d.desired, d.live, specdiff.Exact("spec.template.metadata.labels"))
	}},
	{name: "Equate", prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
		return matching(d.desired, d.live, specdiff.Equate("spec.template.spec.containers[*].image", func(a, b string) bool { return a == b }))
	}},
	{name: "Previous", prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
		return matching(d.desired, d.live, specdiff.Previous(d.desired.DeepCopy()))
	}},
	{name: "Unstructured", prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
		return matching(d.untypedDesired, d.untypedLive)
	}},
	{
		name: "UnstructuredPeer",
		prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
			return matching(d.untypedDesired, d.untypedLive)
		},
		peer: func(d deployment) func() bool {
			desired, live := d.untypedDesired.Object, d.untypedLive.Object
			ours, theirs := desired["metadata"].(map[string]any), live["metadata"].(map[string]any)
			return func() bool {
				return equality.Semantic.DeepDerivative(desired["spec"], live["spec"]) && equality.Semantic.DeepDerivative(ours["labels"], theirs["labels"]) &&
					equality.Semantic.DeepDerivative(ours["annotations"], theirs["annotations"])
			}
		},
	},
	{name: "UnstructuredTrack", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		live := d.untypedLive.DeepCopy()
		_, err := specdiff.MergeInto(d.untypedDesired, live, track)
		require.NoError(b, err)
		return matching(d.untypedDesired, live, track)
	}},
	{name: "TypedOnUnstructured", prepare: func(_ *testing.B, d deployment) (func() bool, func()) { return matching(d.desired, d.untypedLive) }},
	{name: "UnstructuredOnTyped", prepare: func(_ *testing.B, d deployment) (func() bool, func()) { return matching(d.untypedDesired, d.live) }},
	{name: "ImageDiffers", prepare: func(_ *testing.B, d deployment) (func() bool, func()) {
		matches, _ := matching(d.desired, d.withOtherImage().live)
		return func() bool { return !matches() }, nil
	}},
	{name: "CompareTrack", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		d.tracked(b).withOtherImage()
		return func() bool {
			diff, _ := specdiff.Compare(d.desired, d.live, track)
			return len(diff) > 0
		}, nil
	}},
	{name: "MergeIntoTrack", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		d.tracked(b).withOtherImage()
		var live *appsv1.Deployment
		return func() bool {
			diff, _ := specdiff.MergeInto(d.desired, live, track)
			return len(diff) > 0
		}, func() { live = d.live.DeepCopy() }
	}},
	{name: "Applied", prepare: func(b *testing.B, d deployment) (func() bool, func()) {
		return matching(d.desired, d.applied(b).live, specdiff.Applied("me"))
	}},
	customResource("FloatAndTime", func(s *reportSpec) { s.Ratio, s.Since = 0.5, &metav1.Time{Time: time.Unix(1e9, 0)} }),
	customResource("RawExtension", func(s *reportSpec) {
		s.Config.Raw = []byte(`{"persistence":{"enabled":false,"size":"1Gi"},"replicas":3,"hosts":["a","b"]}`)
	}),
}

func readDeployments(b *testing.B) []deployment {
	var all []deployment
	untyped := readPairs(b, false)
	for i, p := range readPairs(b, true) {
		if desired, ok := p.desired.(*appsv1.Deployment); ok {
			d := deployment{desired, p.live.(*appsv1.Deployment), untyped[i].desired.(*unstructured.Unstructured), untyped[i].live.(*unstructured.Unstructured)}
			if d.deepDerivative() {
				all = append(all, d)
			}
		}
	}
	require.NotEmpty(b, all)
	return all
}

// BenchmarkPaths gives, for each way into specdiff, how many times as fast it is as DeepDerivative's pass over the
// spec, labels and annotations of the matching pair. Both are the quickest of many passes over all the pairs,
// taken in turn, which leaves out garbage collection and other processes.
func BenchmarkPaths(b *testing.B) {
	all := readDeployments(b)
	for _, p := range paths {
		b.Run(p.name, func(b *testing.B) {
			var ours, peers []func() bool
			var befores []func()
			for _, d := range all {
				peer := d.deepDerivative
				if p.peer != nil {
					peer = p.peer(d)
				}
				if !peer() {
					continue // it has stopped early
				}
				call, before := p.prepare(b, deployment{d.desired.DeepCopy(), d.live.DeepCopy(), d.untypedDesired, d.untypedLive})
				if ours, peers = append(ours, call), append(peers, peer); before != nil {
					befores = append(befores, before)
				}
			}
			our, their := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
			for b.Loop() {
				our, their = min(our, quickest(b, befores, ours)), min(their, quickest(b, nil, peers))
			}
			b.ReportMetric(float64(our.Nanoseconds())/float64(len(ours)), "ns/op")
			b.ReportMetric(float64(their.Nanoseconds())/float64(len(ours)), "peer-ns/op")
			b.ReportMetric(float64(their)/float64(our), "x")
		})
	}
}

// quickest times a few passes in a row, since the first finds the caches filled by the other side.
func quickest(b *testing.B, befores []func(), calls []func() bool) time.Duration {
	best := time.Duration(math.MaxInt64)
	for range 5 {
		for _, before := range befores {
			before()
		}
		start := time.Now()
		for i, call := range calls {
			if !call() {
				b.Fatalf("pair %d has the wrong answer", i)
			}
		}
		best = min(best, time.Since(start))
	}
	return best
}
