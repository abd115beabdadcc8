// Package peers_test measures specdiff beside other ways to ask whether an object has to be written.
package peers_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	objectmatcher "github.com/cisco-open/k8s-objectmatcher/patch"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

type pair struct{ desired, live client.Object }

// A matcher's adopt puts on live whatever it stores there.
type matcher struct {
	name    string
	adopt   func(pair) error
	matches func(pair) bool
}

var track = specdiff.Track("me")

func adoptByTrack(p pair) error {
	_, err := specdiff.MergeInto(p.desired, p.live, track)
	return err
}

var matchers = []matcher{
	{name: "Matches", matches: func(p pair) bool {
		matches, _ := specdiff.Matches(p.desired, p.live)
		return matches
	}},
	{name: "MatchesTrack", adopt: adoptByTrack, matches: func(p pair) bool {
		matches, _ := specdiff.Matches(p.desired, p.live, track)
		return matches
	}},
	{name: "MergeIntoTrack", adopt: adoptByTrack, matches: func(p pair) bool {
		diff, err := specdiff.MergeInto(p.desired, p.live, specdiff.Track("me"))
		return err == nil && len(diff) == 0
	}},
	{name: "DeepDerivative", matches: func(p pair) bool { return equality.Semantic.DeepDerivative(p.desired, p.live) }},
	{name: "JSONDiff", matches: onlyAdditions},
	{name: "ObjectMatcher", adopt: func(p pair) error {
		applied, err := objectmatcher.DefaultAnnotator.GetModifiedConfiguration(p.desired, false)
		if err != nil {
			return err
		}
		return objectmatcher.DefaultAnnotator.SetOriginalConfiguration(p.live, applied)
	}, matches: func(p pair) bool {
		result, err := objectmatcher.DefaultPatchMaker.Calculate(p.live, p.desired, objectmatcher.IgnoreStatusFields())
		return err == nil && result.IsEmpty()
	}},
}

// onlyAdditions is the plain rule: the JSON patch from desired to live adds, and does nothing else.
func onlyAdditions(p pair) bool {
	desired, errDesired := json.Marshal(p.desired)
	live, errLive := json.Marshal(p.live)
	patch, err := jsonpatch.CreatePatch(desired, live)
	return errDesired == nil && errLive == nil && err == nil && !slices.ContainsFunc(patch, func(op jsonpatch.Operation) bool {
		return op.Operation != "add"
	})
}

// readPairs returns public manifests with what a real server made of them. They are rid of status and of the
// metadata that the server sets, since a peer's user would have to keep those out of the comparison too.
func readPairs(tb testing.TB, typed bool) []pair {
	var pairs []pair
	for line := range bytes.Lines(shareddata.Read(tb, "pairs.jsonl")) {
		var raw struct{ Desired, Live json.RawMessage }
		require.NoError(tb, json.Unmarshal(line, &raw))
		pairs = append(pairs, pair{decode(tb, raw.Desired, typed), decode(tb, raw.Live, typed)})
	}
	return pairs
}

func decode(tb testing.TB, text []byte, typed bool) client.Object {
	u := &unstructured.Unstructured{}
	require.NoError(tb, u.UnmarshalJSON(text))
	delete(u.Object, "status")
	for _, name := range []string{"creationTimestamp", "generation", "managedFields"} {
		unstructured.RemoveNestedField(u.Object, "metadata", name)
	}
	if !typed {
		return u
	}
	object, err := scheme.Scheme.New(u.GroupVersionKind())
	require.NoError(tb, err)
	require.NoError(tb, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, object))
	return object.(client.Object)
}

func (m matcher) adopted(tb testing.TB, pairs []pair) []pair {
	pairs = slices.Clone(pairs)
	for i := range pairs {
		pairs[i].live = pairs[i].live.DeepCopyObject().(client.Object)
		if m.adopt != nil {
			require.NoError(tb, m.adopt(pairs[i]))
		}
	}
	return pairs
}

var forms = map[bool]string{true: "typed", false: "unstructured"}

func TestNeedlessWrites(t *testing.T) {
	for typed, form := range forms {
		pairs := readPairs(t, typed)
		for i, m := range matchers {
			needless := len(slices.DeleteFunc(m.adopted(t, pairs), m.matches))
			t.Logf("%s, %s: %d of %d", form, m.name, needless, len(pairs))
			if i < 3 {
				require.Zero(t, needless)
			}
		}
	}
}

// BenchmarkDeployments times one pass over the Deployments that DeepDerivative accepts: on the others it
// stops early, with the wrong answer.
func BenchmarkDeployments(b *testing.B) {
	for _, typed := range []bool{true, false} {
		pairs := slices.DeleteFunc(readPairs(b, typed), func(p pair) bool {
			return p.live.GetObjectKind().GroupVersionKind().Kind != "Deployment" || !equality.Semantic.DeepDerivative(p.desired, p.live)
		})
		require.NotEmpty(b, pairs)
		// DeepEqual accepts no real pair, so it gets a copy of live.
		deepEqual := matcher{name: "DeepEqual", matches: func(p pair) bool { return equality.Semantic.DeepEqual(p.desired, p.live) }}
		for _, m := range append(slices.Clone(matchers), deepEqual) {
			b.Run(forms[typed]+"/"+m.name, func(b *testing.B) {
				adopted := m.adopted(b, pairs)
				if m.name == deepEqual.name {
					for i := range adopted {
						adopted[i].desired = pairs[i].live
					}
				}
				b.ReportAllocs()
				for b.Loop() {
					for _, p := range adopted {
						m.matches(p)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(pairs)), "ns/object")
				b.ReportMetric(float64(len(pairs)), "objects")
			})
		}
	}
}
