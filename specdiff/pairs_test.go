package specdiff_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
	"github.com/reconcilekit/reconcilekit/internal/dev/variation"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// pair is a public manifest, and what a real server made of it.
type pair struct {
	Source  string `json:"source"`
	Desired object `json:"desired"`
	Live    object `json:"live"`
}

func readPairs(t testing.TB) []pair {
	var pairs []pair
	for line := range bytes.Lines(shareddata.Read(t, "pairs.jsonl")) {
		p := decode[pair](t, line)
		p.Live["metadata"].(object)["resourceVersion"] = "7" // some were recorded from dry runs, and have none
		pairs = append(pairs, p)
	}
	return pairs
}

func TestRealObjectsMatch(t *testing.T) {
	pairs := readPairs(t)
	for _, desiredForm := range []form{typed, untyped} {
		for _, liveForm := range []form{typed, untyped} {
			var fast, fastTracked int
			var shares []int
			for _, p := range pairs {
				desired, live := desiredForm.of(t, p.Desired), liveForm.of(t, p.Live)
				assert.Empty(t, checkedMerge(t, desired, live), p.Source)
				if specdiff.SurelyMatches(desired, live) {
					fast++
				}
				size, before := len(encode(t, withoutManagedFields(live))), live.DeepCopyObject().(apiObject)
				adoption := checkedMerge(t, desired, live, specdiff.Track("me"))
				require.Len(t, adoption, 1, p.Source)
				assert.Equal(t, specdiff.RecordOnly, adoption[0].Kind)
				assert.Equal(t, withoutRecords(before), withoutRecords(live), "adoption changes only the record")
				for _, other := range []form{typed, untyped} {
					assert.Empty(t, checkedMerge(t, other.of(t, p.Desired), live, specdiff.Track("me")), p.Source)
				}
				if specdiff.SurelyMatches(desired, live, specdiff.Track("me")) {
					fastTracked++
				}
				shares = append(shares, 100*len(live.GetAnnotations()[recordKey("me")])/size)
			}
			slices.Sort(shares)
			t.Logf("%s on %s: %d pairs, %d on the fast path, %d with Track; the record is %d%% of the median object, and %d%% at most",
				desiredForm, liveForm, len(pairs), fast, fastTracked, shares[len(shares)/2], shares[len(shares)-1])
			assert.Less(t, shares[len(shares)/2], 20)
			if desiredForm == liveForm {
				assert.Greater(t, fastTracked, len(pairs)*9/10)
			}
		}
	}
}

func withoutManagedFields(live apiObject) apiObject {
	live = live.DeepCopyObject().(apiObject)
	live.SetManagedFields(nil)
	return live
}

func TestEveryEditAndRemovalInRealObjectsIsSeen(t *testing.T) {
	pairs := readPairs(t)
	if testing.Short() {
		pairs = pairs[:40]
	}
	for _, f := range []form{typed, untyped} {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			var edits, removals, recordOnly int
			for _, p := range pairs {
				v := newVaried(t, p, f)
				edits += v.checkEdits(t)
				seen, quiet := v.checkRemovals(t)
				removals, recordOnly = removals+seen, recordOnly+quiet
			}
			t.Logf("%d edits, and %d removals of which %d change only the record", edits, removals, recordOnly)
		})
	}
}

// varied is a pair whose desired side is about to be varied.
type varied struct {
	pair
	form          form
	original      []byte // desired, as its Go type writes it
	live, tracked apiObject
}

func newVaried(t *testing.T, p pair, f form) varied {
	v := varied{pair: p, form: f, original: encode(t, typed.of(t, p.Desired)), live: withoutManagedFields(f.of(t, p.Live))}
	v.tracked = v.live.DeepCopyObject().(apiObject)
	adopt(t, f.of(t, p.Desired), v.tracked, "me")
	return v
}

// desired returns a variation, or nil if the Go type cannot hold it or it is only a zero coming or going.
func (v varied) desired(t *testing.T, content object) apiObject {
	result := typed.of(t, content)
	switch {
	case result == nil || bytes.Equal(encode(t, result), v.original):
		return nil
	case v.form == typed:
		return result
	}
	return &unstructured.Unstructured{Object: content}
}

func (v varied) checkEdits(t *testing.T) (count int) {
	for edit := range variation.Edits(v.Desired) {
		desired := v.desired(t, edit.Object)
		if desired == nil {
			continue
		}
		count++
		targets := map[apiObject]options{v.live: nil, v.tracked: {specdiff.Track("me")}}
		if v.form == typed && edit.Value == false && len(encode(t, desired)) < len(v.original) {
			delete(targets, v.live) // a flag that a struct leaves out is a removal
		}
		for live, opts := range targets {
			diff, err := specdiff.Compare(desired, live, opts...)
			require.NoError(t, err)
			assert.True(t, len(diff) > 0 && diff[0].Kind != specdiff.RecordOnly, "%s: an edit of %s", v.Source, edit.Path)
		}
	}
	return count
}

func (v varied) checkRemovals(t *testing.T) (count, recordOnly int) {
	for removal := range variation.Removals(v.Desired) {
		desired := v.desired(t, removal.Object)
		if desired == nil {
			continue
		}
		count++
		merged := v.tracked.DeepCopyObject().(apiObject)
		diff, err := specdiff.MergeInto(desired, merged, specdiff.Track("me"))
		require.NoError(t, err)
		require.NotEmpty(t, diff, "%s: the removal of %s", v.Source, removal.Path)
		if diff[0].Kind == specdiff.RecordOnly {
			recordOnly++
			assert.True(t, isKeptOrDefault(removal.Path), "%s: the removal of %s changes only the record", v.Source, removal.Path)
		}
		again, err := specdiff.Compare(desired, merged, specdiff.Track("me"))
		require.NoError(t, err)
		assert.Empty(t, again)
	}
	return count, recordOnly
}

// isKeptOrDefault knows the removals in the data after which the object stays as it is: replicas, and a
// default that is spelled out in a rule.
func isKeptOrDefault(path string) bool {
	return path == "spec.replicas" || strings.HasSuffix(path, ".apiGroup") ||
		strings.HasSuffix(path, ".protocol") && (strings.HasPrefix(path, "spec.ingress") || strings.HasPrefix(path, "spec.egress"))
}
