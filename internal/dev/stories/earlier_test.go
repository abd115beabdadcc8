package stories

// Each file in testdata/golden is a history that the first version of the passes has written on passtest. It has one
// line for each change of an object, as a JSON merge patch. The files stand for clusters in the field, and never change.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// A change is one line of a history. The operator may have been upgraded after each that has Stop.
type change struct {
	Object string          `json:"object"`
	Stop   bool            `json:"stop,omitempty"`
	Patch  json.RawMessage `json:"patch,omitempty"` // none for a deletion
}

// A history begins with a settled owner, which then gets one edit.
type history struct {
	name        string
	pass        Pass
	setUp, edit func(*world)
	images      []string // of the StatefulSet's pods at the end
	size        string
}

func withChildren(w *world) {
	w.useCredentials()
	add(w, config("config"), children.Child{})
	shop.UseConfig(&w.set.Spec.Template)
	add(w, shop.Service("db"), children.Child{})
	add(w, w.role(), children.Child{})
	web := add(w, shop.Deployment(), children.Child{RollOnConfigChange: true})
	shop.UseSecret(&web.Spec.Template)
	shop.UseConfig(&web.Spec.Template)
}

func behindWebhook(w *world) { w.pinTags(true) }

func twoPods(image string) []string { return []string{image, image} }

var histories = []history{
	{"rollout", Alone, func(*world) {}, (*world).upgrade, twoPods("db:2"), "1Gi"},
	{"resize", Alone, func(*world) {}, func(w *world) { w.setCPU("2") }, twoPods("db:1"), "1Gi"},
	{"rollout-under-partition", Alone, func(w *world) { w.setReplicas(3); w.setPartition(1) }, (*world).upgrade, []string{"db:1", "db:2", "db:2"}, "1Gi"},
	{"replacement", Alone, (*world).deleteClaimsWithTheSet, (*world).grow, twoPods("db:1"), "2Gi"},
	{"replacement-under-partition", Alone, func(w *world) { w.setPartition(1) }, func(w *world) { w.upgrade(); w.grow() }, []string{"db:1", "db:2"}, "2Gi"},
	{"replacement-behind-webhook", Alone, behindWebhook, (*world).grow, twoPods("db:1@old"), "2Gi"},
	{"children-replacement", Kept, withChildren, (*world).grow, twoPods("db:1"), "2Gi"},
	{"children-rollout-behind-webhook", Kept, func(w *world) { withChildren(w); behindWebhook(w) }, (*world).upgrade, twoPods("db:2@old"), "1Gi"},
}

// states returns the objects after each change that has Stop.
func (h history) states(t *testing.T) (states [][]pass.Object) {
	text, err := os.ReadFile("testdata/golden/" + h.name + ".jsonl")
	require.NoError(t, err)
	objects, decoder := map[string][]byte{}, serializer.NewCodecFactory(scheme).UniversalDeserializer()
	for line := range bytes.Lines(text) {
		var c change
		require.NoError(t, json.Unmarshal(line, &c))
		switch before, exists := objects[c.Object]; {
		case c.Patch == nil:
			delete(objects, c.Object)
		case exists:
			objects[c.Object], err = jsonpatch.MergePatch(before, c.Patch)
			require.NoError(t, err)
		default:
			objects[c.Object] = c.Patch
		}
		if !c.Stop {
			continue
		}
		var state []pass.Object
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			object, _, err := decoder.Decode(objects[name], nil, nil)
			require.NoError(t, err)
			state = append(state, object.(pass.Object))
		}
		states = append(states, state)
	}
	return states
}

func TestWhatTheFirstVersionWroteIsCarriedOn(t *testing.T) {
	for _, h := range histories {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			states := h.states(t)
			require.Greater(t, len(states), 5)
			for i, state := range states {
				t.Run(fmt.Sprint(i), func(t *testing.T) { h.carryOn(t, state, i == 0) })
			}
		})
	}
}

func (h history) carryOn(t *testing.T, state []pass.Object, unedited bool) {
	c := newInMemory(t, state...)
	c.Advance(time.Minute)
	w := newWorld(t, c, h.pass)
	defer w.logOnFailure()
	w.setReplicas(2)
	h.setUp(w)
	w.specs = []spec{w.clone()}
	w.noteUIDs()
	secret := get[corev1.Secret](w, "credentials")
	if unedited {
		w.settle()
		w.requireSame()
		w.edit(func() { h.edit(w) })
	} else {
		h.edit(w)
		w.specs = append(w.specs, w.clone())
	}

	var outdated []string
	for _, pod := range passtest.List[*corev1.Pod](c.Cluster) {
		for ordinal, image := range h.images {
			if pod.Name == fmt.Sprint("db-", ordinal) && pod.Spec.Containers[0].Image != image {
				outdated = append(outdated, pod.Name)
				delete(w.uids, pod.Name)
			}
		}
	}
	w.settle()
	w.requireSame()
	require.Subset(t, outdated, w.deletedPods())
	require.LessOrEqual(t, len(w.deletedPods()), len(outdated))
	require.Equal(t, h.images, w.images()[:len(h.images)])
	require.Equal(t, h.size, sizeOf(&w.liveSet().Spec.VolumeClaimTemplates[0]))
	require.Empty(t, w.problems())
	if secret != nil {
		require.Equal(t, string(secret.Data["password"]), w.password())
	}
	w.evict("db-0")
	w.settle()
	require.Equal(t, h.images, w.images()[:len(h.images)], "an evicted pod comes back as it was")
}
