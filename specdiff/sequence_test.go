package specdiff_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// edited returns a value with a small change somewhere in it: a member goes, comes, moves or is edited in turn.
func edited(random *rand.Rand, value any, depth int) any {
	switch v := runtime.DeepCopyJSONValue(value).(type) {
	case object:
		name := []string{"a", "a", "b", "labels"}[random.IntN(4)]
		if random.IntN(4) == 0 {
			delete(v, name)
		} else {
			v[name] = edited(random, v[name], depth-1)
		}
		return v
	case []any:
		if len(v) == 0 {
			break
		}
		i, j := random.IntN(len(v)), random.IntN(len(v))
		switch random.IntN(6) {
		case 0:
			return slices.Delete(v, i, i+1)
		case 1:
			return slices.Insert(v, j, edited(random, v[i], depth))
		case 2:
			v[i], v[j] = v[j], v[i]
		default:
			v[i] = edited(random, v[i], depth)
		}
		return v
	}
	return randomJSON(random, max(depth, 0))
}

// withDefaults returns a value in which every object has a field d, as if a server had filled it in.
func withDefaults(value any, fill bool) any {
	switch v := value.(type) {
	case object:
		filled := object{}
		for name, child := range v {
			filled[name] = withDefaults(child, fill)
		}
		return filled
	case []any:
		filled := make([]any, len(v))
		for i, item := range v {
			filled[i] = withDefaults(item, fill)
			if member, ok := filled[i].(object); ok && fill {
				member["d"] = "default"
			}
		}
		return filled
	}
	return value
}

func TestAnySequenceOfDesiredObjectsLeavesTheLast(t *testing.T) {
	sequences := 1000
	if testing.Short() {
		sequences = 200
	}
	track := specdiff.Track("me")
	tests := []struct {
		name     string
		defaults bool
		opts     options
	}{
		{name: "as it is written", opts: options{track}},
		{name: "where the server adds to every member", defaults: true, opts: options{track}},
		{name: "where additions are allowed", opts: options{track, specdiff.AllowAdditions()}},
		{name: "where none is", opts: options{track, specdiff.Exact("spec")}},
		{name: "by the walker alone", opts: options{track, specdiff.WalkOnly()}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(sequences) {
				random := rand.New(rand.NewPCG(seed, 1))
				live, spec := custom.stored(t, ""), randomFields(random, 3, false)
				for range 8 {
					before, desired := string(encode(t, live["spec"])), custom.parse(t, "")
					desired["spec"] = spec
					_, err := specdiff.MergeInto(desired, live, tt.opts...)
					require.NoError(t, err)
					live["spec"] = withDefaults(live["spec"], tt.defaults)
					require.Equal(t, string(encode(t, withDefaults(spec, tt.defaults))), string(encode(t, live["spec"])), "seed %d, from %s", seed, before)
					again, err := specdiff.Compare(desired, live, tt.opts...)
					require.NoError(t, err)
					require.Empty(t, again, "seed %d", seed)
					for range 1 + random.IntN(3) {
						spec = edited(random, spec, 3).(object)
					}
				}
			}
		})
	}
}

func TestALongListLeavesTheLast(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 2))
		members, live := make([]any, 40), custom.stored(t, "")
		for i := range members {
			members[i] = randomFields(random, 1, false)
		}
		for range 4 {
			desired := custom.parse(t, "")
			desired["spec"] = object{"list": members}
			_, err := specdiff.MergeInto(desired, live, specdiff.Track("me"))
			require.NoError(t, err)
			require.Equal(t, desired["spec"], live["spec"], "seed %d", seed)
			random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			if random.IntN(2) == 0 {
				members = edited(random, members, 1).([]any)
			}
		}
	}
}
