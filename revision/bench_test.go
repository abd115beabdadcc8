package revision_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/revision"
)

// settled returns a history of n revisions, with three pods at the newest.
func settled(b *testing.B, n int) revision.History {
	h := historyOf(nil)
	h.Limit = ptr.To[int32](-1)
	for i := range n {
		template := podTemplate(b, databasePod)
		template.Spec.Containers[0].Image = fmt.Sprint("postgres:", i)
		created := *mustSync(b, historyOf(template)).Steps[0].Revision
		created.Revision = int64(i + 1)
		h.Template, h.Revisions, h.Current = template, append(h.Revisions, created), created.Name
	}
	h.Pods = slices.Repeat([]corev1.Pod{pod(h.Current)}, 3)
	return h
}

func BenchmarkSyncSettled(b *testing.B) {
	run := func(name string, h revision.History) {
		b.Run(name, func(b *testing.B) {
			require.Empty(b, mustSync(b, h).Steps)
			b.ReportAllocs()
			for b.Loop() {
				_, _ = revision.Sync(h)
			}
		})
	}
	for _, n := range []int{1, 10, 100, 1000} {
		run(fmt.Sprint("revisions=", n), settled(b, n))
	}
	adopted := readRevision(b, "statefulset")
	adopted.OwnerReferences = stored("", 0).OwnerReferences
	run("adopted", historyOf(podTemplate(b, databasePod), adopted))
}

// The usual way, as in the StatefulSet controller: encode through a generic map, hash, and compare bytes.
func BenchmarkBytesSettled(b *testing.B) {
	h := settled(b, 10)
	b.ReportAllocs()
	for b.Loop() {
		var template map[string]any
		text, _ := json.Marshal(h.Template)
		_ = json.Unmarshal(text, &template)
		template["$patch"] = "replace"
		data, _ := json.Marshal(map[string]any{"spec": map[string]any{"template": template}})
		_, _ = fnv.New32().Write(data)
		found := false
		for i := range h.Revisions {
			found = found || bytes.Equal(h.Revisions[i].Data.Raw, data)
		}
		if !found {
			b.Fatal("no revision has these bytes")
		}
	}
}
