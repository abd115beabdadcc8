package specdiff_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// bothWays returns what Overlay and a strategic merge patch make of a pod's spec.
func bothWays(t *testing.T, base, override object) (ours, theirs corev1.PodSpec) {
	t.Helper()
	ours, err := specdiff.Overlay(decode[corev1.PodSpec](t, encode(t, base)), override)
	require.NoError(t, err, "%s", encode(t, override))
	patched, err := strategicpatch.StrategicMergePatch(encode(t, base), encode(t, override), corev1.PodSpec{})
	require.NoError(t, err, "%s", encode(t, override))
	return ours, decode[corev1.PodSpec](t, patched)
}

// These are the rows of the table in docs/guides/override.md.
func TestOverlayDiffersFromAStrategicMergePatchOnPurpose(t *testing.T) {
	in := func(text string) string { return "containers: [{name: a, " + text + "}]" }
	const spread = "topologySpreadConstraints: [{topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: "
	for _, tt := range []struct{ name, base, override string }{
		{"a new item goes last", "containers: [{name: a}]", "containers: [{name: b}]"},
		{"tolerations add up", "tolerations: [{key: a}]", "tolerations: [{key: b}]"},
		{"a selector is replaced", spread + "{a: x}}}]", spread + "{b: x}}}]"},
		{"a one-of has one member", in("env: [{name: A, value: x}]"), in("env: [{name: A, valueFrom: {}}]")},
		{"a port goes by its name", in("ports: [{name: p, containerPort: 1}]"), in("ports: [{name: p, containerPort: 2}]")},
		{"and by its protocol", in("ports: [{containerPort: 1}]"), in("ports: [{containerPort: 1, protocol: UDP}]")},
		{"a null that Go writes is ignored", "containers: [{name: a}]", "containers: null"},
		{"so is a zero that the server fills", in("imagePullPolicy: Never"), in("imagePullPolicy: ''")},
		{"a deleted map is gone", in("livenessProbe: {exec: {}}"), in("livenessProbe: {$patch: delete}")},
		{"an item that says replace is replaced", in("tty: true"), in("$patch: replace")},
	} {
		t.Run(tt.name, func(t *testing.T) {
			spec := frame{yaml: "{@}"}
			ours, theirs := bothWays(t, spec.parse(t, tt.base), spec.parse(t, tt.override))
			assert.NotEqual(t, string(encode(t, theirs)), string(encode(t, ours)))
		})
	}
}

// A shape says what a seeded value may hold: it is an object of shapes, a keyedShape or a list of scalar choices.
type keyedShape struct {
	key    string
	values []any
	item   object
}

// podShape has the fields in which none of the intended differences can come up, but for the order of items.
func podShape() object {
	text, number, flag := []any{"x", "y"}, []any{1, 2}, []any{true, false}
	names, sizes := []any{"a", "b", "c"}, object{"cpu": []any{"1", "2"}, "memory": []any{"1Gi", "2Gi"}}
	containers := keyedShape{"name", names, object{
		"image": text, "tty": flag, "args": []any{[]any{"a"}, []any{"b", "a"}, []any{}},
		"env":             keyedShape{"name", names, object{"value": text}},
		"ports":           keyedShape{"containerPort", []any{1, 2, 3}, object{"hostPort": number}},
		"volumeMounts":    keyedShape{"mountPath", names, object{"name": text, "readOnly": flag}},
		"resources":       object{"limits": sizes, "requests": sizes},
		"livenessProbe":   object{"periodSeconds": number, "httpGet": object{"path": text, "port": number}},
		"securityContext": object{"runAsUser": number, "privileged": flag},
	}}
	return object{
		"containers": containers, "initContainers": containers, "hostNetwork": flag, "priorityClassName": text,
		"nodeSelector":     object{"a": text, "b": text},
		"securityContext":  object{"runAsUser": number, "fsGroup": number},
		"imagePullSecrets": keyedShape{"name", names, object{}},
		"volumes":          keyedShape{"name", names, object{"secret": object{"secretName": text, "optional": flag}}},
	}
}

// seeded draws a value. With a base it is an override that also takes away. It gives directives only where the base
// has something, since elsewhere a strategic merge patch drops or keeps them by accident.
func seeded(r *rand.Rand, shape, base any) any {
	switch s := shape.(type) {
	case object:
		value := object{}
		under, _ := base.(object)
		for _, name := range slices.Sorted(maps.Keys(s)) {
			switch n := r.IntN(10); {
			case n == 0 && under != nil && name != "containers":
				value[name] = nil
			case n == 1 && under[name] != nil:
				value[name] = replacing(seeded(r, s[name], nil), s[name])
			case n < 7:
				value[name] = seeded(r, s[name], under[name])
			}
		}
		return value
	case keyedShape:
		items := []any{}
		under, _ := base.([]any)
		for _, key := range s.values {
			var partner any
			if i := slices.IndexFunc(under, func(item any) bool { return item.(object)[s.key] == key }); i >= 0 {
				partner = under[i]
			}
			switch n := r.IntN(6); {
			case n == 0 && len(under) > 0:
				items = append(items, object{s.key: key, "$patch": "delete"})
			case n < 4:
				item := seeded(r, s.item, partner).(object)
				item[s.key] = key
				items = append(items, item)
			}
		}
		return items
	}
	choices := shape.([]any)
	return choices[r.IntN(len(choices))]
}

func replacing(value, shape any) any {
	switch shape.(type) {
	case object:
		value.(object)["$patch"] = "replace"
	case keyedShape:
		return append(value.([]any), object{"$patch": "replace"})
	}
	return value
}

func inAnyOrder(value any) any {
	switch v := value.(type) {
	case object:
		for name := range v {
			if name != "args" {
				v[name] = inAnyOrder(v[name])
			}
		}
	case []any:
		for i := range v {
			v[i] = inAnyOrder(v[i])
		}
		slices.SortFunc(v, func(a, b any) int { return strings.Compare(string(mustJSON(a)), string(mustJSON(b))) })
	}
	return value
}

func TestOverlayOtherwiseAgreesWithAStrategicMergePatch(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		base := seeded(r, podShape(), nil).(object)
		override := seeded(r, podShape(), base).(object)
		ours, theirs := bothWays(t, base, override)
		ours.Containers, theirs.Containers = append([]corev1.Container{}, ours.Containers...), append([]corev1.Container{}, theirs.Containers...)
		require.Equal(t, inAnyOrder(decode[object](t, encode(t, theirs))), inAnyOrder(decode[object](t, encode(t, ours))),
			"seed %d: %s over %s", seed, encode(t, override), encode(t, base))
	}
}
