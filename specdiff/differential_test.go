package specdiff_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/internal/dev/variation"
	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// randomPath goes some way down into a value, and picks items in every way that a path can.
func randomPath(random *rand.Rand, value any) (path fieldpath.Path, target any) {
	for len(path) == 0 || random.IntN(6) > 0 {
		switch v := value.(type) {
		case object:
			names := slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(name string) bool { return len(path) == 0 && (name == "kind" || name == "apiVersion") })
			if len(names) == 0 {
				return path, value
			}
			name := names[random.IntN(len(names))]
			if _, has := v["spec"]; has && random.IntN(2) == 0 {
				name = "spec"
			}
			path, value = append(path, fieldpath.Field(name)), v[name]
		case []any:
			if len(v) == 0 {
				return path, value
			}
			i := random.IntN(len(v))
			steps := []fieldpath.Step{{Kind: fieldpath.Wildcard}, fieldpath.Index(i)}
			if name, ok := schema.Lookup(v[i], "name").(string); ok {
				byName := fieldpath.Item(fieldpath.Key{Name: "name", Value: name})
				steps = append(steps, byName, byName, fieldpath.Step{Kind: fieldpath.Keyed, Keys: byName.Keys, Index: 1})
			}
			path, value = append(path, steps[random.IntN(len(steps))]), v[i]
		default:
			return path, value
		}
	}
	return path, value
}

func randomOptions(random *rand.Rand, content object) (opts options, names []string) {
	for random.IntN(2) == 0 {
		steps, target := randomPath(random, content)
		path := steps.String()
		choices := map[string]specdiff.Option{
			"Ignore": specdiff.Ignore(path), "Exact": specdiff.Exact(path), "AllowAdditions": specdiff.AllowAdditions(path),
			"RequireZeros": specdiff.RequireZeros(path), "Immutable": specdiff.Immutable(path), "SkipImmutable": specdiff.SkipImmutable(),
			"Exact everywhere": specdiff.Exact(), "AllowAdditions everywhere": specdiff.AllowAdditions(),
			"Equate": specdiff.Equate(path, func(a, b any) bool { return len(fmt.Sprint(a)) == len(fmt.Sprint(b)) }),
		}
		if list, _ := target.([]any); len(list) > 0 && schema.Lookup(list[0], "name") != nil {
			choices["ListKeys"], choices["ListKeys again"] = specdiff.ListKeys(path, "name"), specdiff.ListKeys(path, "name")
		}
		name := slices.Sorted(maps.Keys(choices))[random.IntN(len(choices))]
		opts, names = append(opts, choices[name]), append(names, name+" "+path)
	}
	return opts, names
}

// shuffled returns a copy of a value in which some lists have their items in another order.
func shuffled(random *rand.Rand, value any) any {
	value = runtime.DeepCopyJSONValue(value)
	for range random.IntN(3) {
		if _, target := randomPath(random, value); reflect.ValueOf(target).Kind() == reflect.Slice {
			slices.Reverse(target.([]any))
		}
	}
	return value
}

// withBlanks returns a copy of an object whose untyped content, if it has any, may have gained a null or a zero.
func withBlanks(random *rand.Rand, content object) object {
	content = runtime.DeepCopyJSON(content)
	for _, name := range []string{"raw", "any", "values"} {
		if fields, ok := schema.Lookup(content, "spec", name).(object); ok && random.IntN(2) == 0 {
			fields["blank"] = []any{nil, nil, false, "", int64(0), object{}, []any{}}[random.IntN(7)]
		}
	}
	return content
}

// appliedFields returns the fields that a manager owns after applying a value, as the server works them out.
func appliedFields(t *schema.Type, value any) object {
	fields := object{}
	switch v := value.(type) {
	case object:
		for name, child := range v {
			if f, childType := t.Child(name); !f.Skipped && !t.Atomic {
				fields["f:"+name] = appliedFields(childType, child)
			}
		}
	case []any:
		for _, item := range v {
			identity := object{}
			for _, name := range t.Keys {
				if identity[name] = schema.Lookup(item, name); identity[name] == nil {
					identity[name] = t.Elem.Field(name).Default
				}
			}
			switch {
			case t.Atomic || t.Kind != schema.List:
			case t.Keys == nil:
				fields["v:"+string(mustJSON(item))] = object{}
			default:
				below := appliedFields(t.Elem, item)
				if fields["k:"+string(mustJSON(identity))] = below; len(below) > 0 {
					below["."] = object{}
				}
			}
		}
	}
	return fields
}

// A scene is a pair of objects with a history, from which any number of fresh copies can be made.
type scene struct {
	desired, live object
	opts          options
	names         []string
}

func randomScene(t *testing.T, kind string, seed int64, desiredForm form) scene {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(len(kind))))
	earlier := randomObject(t, kind, seed)
	if random.IntN(2) == 0 { // a small one is more often settled
		earlier = pruned(random, earlier).(object)
	}
	s := scene{desired: earlier, live: shuffled(random, nearby(t, earlier, random)).(object)}
	s.opts, s.names = randomOptions(random, earlier)
	if random.IntN(2) == 0 {
		s.desired = nearby(t, earlier, random)
	}
	s.desired, s.live = withBlanks(random, s.desired), withBlanks(random, s.live)
	history := []string{"none", "Track", "Track", "two owners", "Previous", "Applied"}[random.IntN(6)]
	switch s.names = append(s.names, history); history {
	case "two owners", "Track":
		live := untyped.of(t, s.live)
		if history == "two owners" {
			adopt(t, untyped.of(t, pruned(random, nearby(t, earlier, random)).(object)), live, "them")
		}
		scratch := untyped.of(t, s.live)
		if _, err := specdiff.MergeInto(desiredForm.of(t, earlier), scratch, append(options{specdiff.Track("me")}, s.opts...)...); err == nil {
			annotations := live.GetAnnotations()
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[recordKey("me")] = scratch.GetAnnotations()[recordKey("me")]
			live.SetAnnotations(annotations)
		}
		s.live, s.opts = decode[object](t, encode(t, live)), append(s.opts, specdiff.Track("me"))
	case "Previous":
		s.opts = append(s.opts, specdiff.Previous(desiredForm.of(t, earlier)))
	case "Applied":
		root := schema.Of(reflect.TypeOf(randomKinds[kind])).AsRoot()
		fields := appliedFields(root, decode[object](t, encode(t, desiredForm.of(t, earlier))))
		s.live["metadata"].(object)["managedFields"] = []any{object{"manager": "me", "operation": "Apply", "apiVersion": earlier["apiVersion"], "fieldsV1": fields}}
		s.opts = append(s.opts, specdiff.Applied("me"))
	}
	return s
}

// pruned returns a value without many of its parts.
func pruned(random *rand.Rand, value any) any {
	switch v := value.(type) {
	case object:
		rest := object{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if slices.Contains(strings.Fields("apiVersion kind metadata uid resourceVersion spec template name containers"), name) || random.IntN(3) == 0 {
				rest[name] = pruned(random, v[name])
			}
		}
		return rest
	case []any:
		rest := make([]any, len(v))
		for i, item := range v {
			rest[i] = pruned(random, item)
		}
		return rest
	}
	return value
}

// requireSameAsWalker holds every verb to the walker's answer, and reports whether the scan alone has answered.
func (s scene) requireSameAsWalker(t *testing.T, desiredForm, liveForm form) (scanned bool) {
	desired, live, whole := desiredForm.of(t, s.desired), liveForm.of(t, s.live), liveForm.of(t, s.live)
	walkOnly := append(options{specdiff.WalkOnly()}, s.opts...)
	scanned = specdiff.SurelyMatches(desired, live, s.opts...)
	want, wantErr := specdiff.Compare(desired, live, walkOnly...)
	got, err := specdiff.Compare(desired, live, s.opts...)
	require.Equal(t, wantErr, err, s.names)
	require.Equal(t, want.String(), got.String(), s.names)
	matches, err := specdiff.Matches(desired, live, s.opts...)
	require.Equal(t, wantErr, err, s.names)
	require.Equal(t, err == nil && len(want) == 0, matches, "%v\n%v", s.names, want)

	_, wantErr = specdiff.MergeInto(desired, whole, walkOnly...)
	_, err = specdiff.MergeInto(desired, live, s.opts...)
	require.Equal(t, wantErr, err, s.names)
	require.JSONEq(t, string(encode(t, whole)), string(encode(t, live)), s.names)
	return scanned
}

// The generated code has a line for each field of a workload, so each is changed once.
func TestEveryFieldOfAWorkloadIsScanned(t *testing.T) {
	full := &appsv1.Deployment{}
	filler(1).NilChance(0).NumElements(1, 1).Funcs(
		func(s *string, _ randfill.Continue) { *s = "a" }, func(b *bool, _ randfill.Continue) { *b = true }, func(n *int32, _ randfill.Continue) { *n = 1 },
		func(v *intstr.IntOrString, _ randfill.Continue) { *v = intstr.FromInt32(1) },
	).Fill(full)
	spec := &full.Spec.Template.Spec
	full.APIVersion, full.Kind, full.Status, spec.DeprecatedServiceAccount = "apps/v1", "Deployment", appsv1.DeploymentStatus{}, ""
	spec.InitContainers, spec.EphemeralContainers = []corev1.Container{{Name: "a"}}, []corev1.EphemeralContainer{{TargetContainerName: "a"}}
	content, track := decode[object](t, encode(t, full)), specdiff.Track("me")
	live := typed.of(t, content)
	adopt(t, full, live, "me")
	require.True(t, specdiff.SurelyMatches(full, live, track))
	edits := 0
	for edit := range variation.Edits(content) {
		desired := typed.of(t, edit.Object)
		if desired == nil {
			continue
		}
		// With Track, the digest would give away a miss that the scan has overlooked.
		for _, opts := range []options{nil, {track}} {
			want, wantErr := walk(desired, live, opts...)
			got, err := specdiff.Compare(desired, live, opts...)
			require.Equal(t, wantErr, err, edit.Path)
			require.Equal(t, want, got, edit.Path)
			require.False(t, len(want) > 0 && specdiff.SurelyMatches(desired, live, opts...), edit.Path)
		}
		edits++
	}
	require.Greater(t, edits, 300)
}

func TestEveryShortcutAgreesWithTheWalker(t *testing.T) {
	rounds := int64(150)
	if testing.Short() {
		rounds /= 6
	}
	for kind := range randomKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			scanned := 0
			for seed := range rounds {
				desiredForm := []form{typed, untyped}[seed%2]
				t.Run(strconv.FormatInt(seed, 10), func(t *testing.T) {
					s := randomScene(t, kind, seed, desiredForm)
					for _, liveForm := range []form{typed, untyped} {
						if s.requireSameAsWalker(t, desiredForm, liveForm) {
							scanned++
						}
					}
				})
			}
			require.Positive(t, scanned, "some pairs match")
		})
	}
}
