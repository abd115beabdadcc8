package revision_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/revision"
)

func offers(patches ...string) (all []revision.Offer) {
	for _, patch := range patches {
		all = append(all, revision.Offer{Patch: []byte(patch)})
	}
	return all
}

func untyped(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

func TestCover(t *testing.T) {
	type list = []string
	for _, test := range []struct {
		why, current, desired string
		patches, only, ignore list
		left                  list
	}{
		{why: "no updater covers nothing", current: `{a: 1}`, desired: `{a: 2}`, left: list{"a"}},
		{why: "nor does an empty patch", current: `{a: 1}`, desired: `{a: 2}`, patches: list{"", " \n", "[]", "{}"}, left: list{"a"}},
		{why: "a merge patch", current: `{a: 1, b: 1}`, desired: `{a: 2}`, patches: list{` {"a":2,"b":null}`}},
		{why: "a JSON patch", current: `{a: 1}`, desired: `{a: 2}`, patches: list{`[{"op":"replace","path":"/a","value":2}]`}},
		{why: "two updaters share the change", current: `{a: 1, b: 1}`, desired: `{a: 2, b: 2}`, patches: list{`{"a":2}`, `[{"op":"copy","from":"/a","path":"/b"}]`}},
		{why: "a part is left", current: `{a: 1, b: {c: 1}}`, desired: `{a: 2, b: {c: 2}}`, patches: list{`{"a":2}`}, left: list{"b.c"}},
		{why: "the wrong value", current: `{a: 1}`, desired: `{a: 2}`, patches: list{`{"a":3}`}, left: list{"a"}},
		{why: "a change that nobody wants", current: `{a: 1}`, desired: `{a: 1}`, patches: list{`{"b":1}`}, left: list{"b"}},
		{why: "a removal is a change", current: `{a: {b: 1, c: 1}, d: [1]}`, desired: `{}`, left: list{"a", "d"}},
		{why: "so is an empty object", current: `{}`, desired: `{emptyDir: {}}`, left: list{"emptyDir"}},
		{why: "and another type", current: `{a: {x: 1}, b: [1], c: "1"}`, desired: `{a: [1], b: 1, c: 1}`, left: list{"a", "b", "c"}},
		{why: "keys are quoted", current: `{l: {a.io/b: x}}`, desired: `{l: {a.io/b: z}}`, left: list{`l["a.io/b"]`}},
		{why: "items go by name", current: `{l: [{name: a}, {name: b, v: 1}]}`, desired: `{l: [{name: b, v: 2}, {name: c}]}`, left: list{"l[name=b].v", "l[name=c]", "l[name=a]"}},
		{why: "and their order counts", current: `{l: [{name: a}, {name: b}]}`, desired: `{l: [{name: b}, {name: a}]}`, left: list{"l"}},
		{why: "names that repeat go by position", current: `{l: [{name: a}, {name: a, v: 1}]}`, desired: `{l: [{name: a}]}`, left: list{"l[1]"}},

		{why: "only the spec is taken", current: `{spec: {a: 1}, status: 1}`, desired: `{spec: {a: 2}}`, patches: list{`{"spec":{"a":2},"x":1}`}, only: list{"spec"}},
		{why: "only a part of what is new", current: `{}`, desired: `{a: {b: 1, c: 1}, d: 1}`, only: list{"a.b"}, left: list{"a.b"}},
		{why: "only what is removed", current: `{a: 1}`, desired: `{}`, only: list{"a"}, left: list{"a"}},
		{why: "only one item, whatever the order", current: `{l: [{name: a}, {name: b}]}`, desired: `{l: [{name: b, v: 1}, {name: a}]}`, only: list{"l[name=a]"}},
		{why: "only an item that another replaces", current: `{l: [{port: 1}]}`, desired: `{l: [{port: 2}]}`, only: list{"l[port=1]"}, left: list{"l[0].port"}},
		{why: "an ignored path", current: `{a: 1, b: 1}`, desired: `{a: 2, b: 2}`, ignore: list{"a"}, left: list{"b"}},
		{why: "all that is new is ignored", current: `{}`, desired: `{m: {l: {a: 1}}, k: [1]}`, ignore: list{"m.l.a", "k[=1]"}},
		{why: "in every item", current: `{l: [{name: a, v: 1}]}`, desired: `{l: [{name: a, v: 2}, {name: b, v: 2}]}`, ignore: list{"l[*].v"}, left: list{"l[name=b]"}},
		{why: "a named item by position", current: `{l: [{name: a, v: 1}]}`, desired: `{l: [{name: a, v: 2}]}`, ignore: list{"l[0].v"}},
		{why: "an item by another key", current: `{l: [{port: 1, v: 1}, {port: 2, v: 1}]}`, desired: `{l: [{port: 1}, {port: 2}]}`, ignore: list{"l[port=1]"}, left: list{"l[1].v"}},
		{why: "an ignored item hides no other", current: `{l: [{port: 1}]}`, desired: `{l: [{port: 2}]}`, ignore: list{"l[port=1]"}, left: list{"l[0].port"}},
		{why: "an ignored field does not hide a whole item", current: `{l: [{k: 1}]}`, desired: `{l: [{k: 1}, {v: 1}]}`, ignore: list{"l[*].v"}, left: list{"l[1]"}},
	} {
		t.Run(test.why, func(t *testing.T) {
			coverage, err := revision.Cover(revision.Change{
				Current: untyped(t, test.current), Desired: untyped(t, test.desired),
				Offers: offers(test.patches...), Only: test.only, Ignore: test.ignore,
			})
			require.NoError(t, err)
			require.Equal(t, test.left, coverage.Left)
			require.Equal(t, test.left == nil, coverage.Covered)
			require.Equal(t, test.left != nil, coverage.Reason == revision.ReasonNotCovered)
		})
	}
}

func TestCoverChecksItsPaths(t *testing.T) {
	type list = []string
	loose := untyped(t, `{spec: {a: 1, l: [{name: a}]}}`)
	for _, test := range []struct {
		why          string
		value        any
		only, ignore list
		field        string // empty if the paths are sound
	}{
		{why: "a spec has no spec", value: machine{}, only: list{"spec"}, field: "Only[0]"},
		{why: "a typing error", value: machine{}, only: list{"image", "imgae"}, field: "Only[1]"},
		{why: "the Go name", value: machine{}, only: list{"Image"}, field: "Only[0]"},
		{why: "below a single value", value: machine{}, only: list{"image.tag"}, field: "Only[0]"},
		{why: "a list without its item", value: corev1.PodSpec{}, only: list{"containers.image"}, field: "Only[0]"},
		{why: "a typing error in Ignore", value: machine{}, ignore: list{"imgae"}, field: "Ignore[0]"},
		{why: "fields that are unset", value: machine{}, only: list{"image", "config", "pod.nodeSelector.a", "*.containers[name=a]"}},
		{why: "untyped, and on neither side", value: loose, only: list{"sepc"}, field: "Only[0]"},
		{why: "untyped, below a single value", value: loose, only: list{"spec.a.b"}, field: "Only[0]"},
		{why: "untyped, and no such item", value: loose, only: list{"spec.l[name=b]"}, field: "Only[0]"},
		{why: "untyped inside a type", value: machine{}, only: list{"config.a"}, field: "Only[0]"},
		{why: "untyped, and there", value: loose, only: list{".", "*.a", "spec.l[name=a]"}},
		{why: "to ignore what is not there hides nothing", value: loose, ignore: list{"status"}},
	} {
		t.Run(test.why, func(t *testing.T) {
			coverage, err := revision.Cover(revision.Change{Current: test.value, Desired: test.value, Only: test.only, Ignore: test.ignore})
			require.Equal(t, test.field == "", coverage.Covered, err)
			if test.field != "" {
				var fieldErr *field.Error
				require.ErrorAs(t, err, &fieldErr)
				require.Equal(t, test.field, fieldErr.Field)
			}
		})
	}
}

func TestCoverComparesByMeaning(t *testing.T) {
	change := revision.Change{
		Current: podTemplate(t, `{spec: {dnsPolicy: ClusterFirst, overhead: {cpu: 1}}}`),
		Desired: *podTemplate(t, `{spec: {overhead: {cpu: 1000m}}}`),
	}
	coverage, err := revision.Cover(change)
	require.NoError(t, err)
	require.Equal(t, revision.ReasonUpToDate, coverage.Reason)

	change.Desired = podTemplate(t, `{spec: {overhead: {cpu: 2}}}`)
	change.Offers = []revision.Offer{{PatchType: types.MergePatchType, Patch: []byte(`{"spec":{"dnsPolicy":null,"overhead":{"cpu":"2000m"}}}`)}}
	coverage, err = revision.Cover(change)
	require.NoError(t, err)
	require.Equal(t, revision.ReasonCovered, coverage.Reason)
}

func TestCoverMessageIsShortAndHasNoValues(t *testing.T) {
	coverage, err := revision.Cover(revision.Change{Current: untyped(t, `{}`), Desired: untyped(t, `{a: secret, b: 1, c: 1, d: 1, e: 1}`)})
	require.NoError(t, err)
	require.Equal(t, "No updater covers a, b, c and 2 more.", coverage.Message)
}

func TestCoverRefusesBadInput(t *testing.T) {
	patches := func(texts ...string) func(*revision.Change) {
		return func(c *revision.Change) { c.Offers = offers(texts...) }
	}
	typed := func(kind types.PatchType, text string) func(*revision.Change) {
		return func(c *revision.Change) { c.Offers = []revision.Offer{{PatchType: kind, Patch: []byte(text)}} }
	}
	doubling := `[{"op":"add","path":"/x","value":["secret"]}` + strings.Repeat(`,{"op":"copy","from":"/x","path":"/x/-"}`, 40) + `]`
	big := strings.Repeat("x", 600_000)
	for _, test := range []struct {
		why          string
		change       func(*revision.Change)
		field, cause string
	}{
		{"no current", func(c *revision.Change) { c.Current = nil }, "Current", "nil"},
		{"a desired that JSON cannot hold", func(c *revision.Change) { c.Desired = func() {} }, "Desired", "func"},
		{"two types", func(c *revision.Change) { c.Desired = corev1.Pod{} }, "Desired", "v1.Pod"},
		{"a bad path in Only", func(c *revision.Change) { c.Only = []string{"image", "b["} }, "Only[1]", "brackets"},
		{"a bad path in Ignore", func(c *revision.Change) { c.Ignore = []string{""} }, "Ignore[0]", "empty"},
		{"not JSON", patches("{}", "image: secret"), "Offers[1]", "not JSON"},
		{"cut short", patches(`{"image":"secret"`), "Offers[0]", "JSON"},
		{"null would replace all", patches("null"), "Offers[0]", "must be a list"},
		{"a list for a merge patch", typed(types.MergePatchType, "[]"), "Offers[0]", "must be a list"},
		{"an object for a JSON patch", typed(types.JSONPatchType, "{}"), "Offers[0]", "must be a list"},
		{"a strategic patch", typed(types.StrategicMergePatchType, "{}"), "Offers[0]", "PatchType"},
		{"an unknown operation", patches(`[{"op":"set","path":"/image","value":"secret"}]`), "Offers[0]", "known"},
		{"a path that is not there", patches(`[{"op":"replace","path":"/a/b","value":"secret"}]`), "Offers[0]", "/a/b"},
		{"a negative index", patches(`[{"op":"remove","path":"/zones/-1"}]`), "Offers[0]", "index"},
		{"a failed test", patches(`[{"op":"test","path":"/image","value":"secret"}]`), "Offers[0]", "test failed"},
		{"a test that the patch library panics on", patches(`[{"op":"test","path":"/zones","value":[null]}]`), "Offers[0]", "does not apply"},
		{"a root that is null", patches(`[{"op":"replace","path":"","value":null}]`), "Offers[0]", "is null"},
		{"a field that the type lacks", patches(`{"imgae":"secret"}`), "Offers[0]", "imgae"},
		{"a value of the wrong type", patches(`{"spot":"secret"}`), "Offers[0]", "spot"},
		{"a quantity that would take minutes to parse", patches(`{"disk":"1E-999999999"}`), "Offers[0]", "exponent"},
		{"a number out of range", patches(`{"config":{"a":1e99999999999}}`), "Offers[0]", "exponent"},
		{"too many offers", patches(slices.Repeat([]string{"{}"}, 101)...), "Offers", "100"},
		{"too many bytes together", patches(slices.Repeat([]string{`{"image":"` + big + `"}`}, 3)...), "Offers[2]", "patches exceed"},
		{"too many values", patches(`{"zones":[` + strings.Repeat(`"a",`, 20_000) + `"a"]}`), "Offers[0]", "20000"},
		{"too deep", patches(`{"config":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`), "Offers[0]", "100 levels"},
		{"copies that double", patches(doubling), "Offers[0]", "limit"},
		{
			"a result that is too large",
			patches(`{"image":"`+big+`"}`, `[{"op":"copy","from":"/image","path":"/network"},{"op":"copy","from":"/image","path":"/zones/0"}]`),
			"Offers[1]", "result exceeds",
		},
	} {
		t.Run(test.why, func(t *testing.T) {
			change := revision.Change{Current: machine{Zones: []string{"a"}}, Desired: machine{}}
			test.change(&change)
			coverage, err := revision.Cover(change)
			var fieldErr *field.Error
			require.ErrorAs(t, err, &fieldErr)
			require.Equal(t, test.field, fieldErr.Field)
			require.ErrorContains(t, err, test.cause)
			require.NotContains(t, err.Error(), "secret")
			require.Zero(t, coverage)
		})
	}
}

func TestTheWholePatchCoversAndWhatIsLeftIsAll(t *testing.T) {
	for seed := range int64(40) {
		var current, desired corev1.Container
		filler(seed).Fill(&current)
		filler(seed + 100).Fill(&desired)
		from, err := json.Marshal(current)
		require.NoError(t, err)
		to, err := json.Marshal(desired)
		require.NoError(t, err)
		patch, err := jsonpatch.CreateMergePatch(from, to)
		require.NoError(t, err)
		whole, err := revision.Cover(revision.Change{Current: current, Desired: desired, Offers: offers(string(patch))})
		require.NoError(t, err)
		require.Empty(t, whole.Left)

		bare, err := revision.Cover(revision.Change{Current: current, Desired: desired})
		require.NoError(t, err)
		require.False(t, bare.Covered)
		rest, err := revision.Cover(revision.Change{Current: current, Desired: desired, Ignore: bare.Left})
		require.NoError(t, err)
		require.Empty(t, rest.Left)
	}
}

func FuzzCover(f *testing.F) {
	f.Add(`{"image":"b","disk":"1Gi","config":{"a":null}}`)
	f.Add(`[{"op":"move","from":"/zones/0","path":"/image"},{"op":"test","path":"/config/a/0","value":[null]}]`)
	f.Fuzz(func(t *testing.T, patch string) {
		coverage, err := revision.Cover(revision.Change{Current: machine{Zones: []string{"a"}}, Desired: machine{Image: "b"}, Offers: offers(patch)})
		require.Equal(t, err == nil && len(coverage.Left) == 0, coverage.Covered)
	})
}
