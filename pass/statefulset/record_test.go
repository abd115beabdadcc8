package statefulset_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func golden(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/golden/" + name)
	require.NoError(t, err)
	return string(text)
}

// Each record is read by a world that has come to the same point, and whose own record it replaces.
func TestGoldenRecords(t *testing.T) {
	t.Parallel()
	t.Run("a replacement", func(t *testing.T) {
		w := newWorld(t)
		w.setPartition(1)
		w.start()
		w.setImage("v2")
		w.scale(2)
		w.start()
		current := w.set().Status.CurrentRevision
		w.setSize(0, "2Gi")
		w.until("Orphan")
		w.collect()
		// This cluster has other names for its revisions, and wants an access mode.
		w.setRecord(strings.NewReplacer("db-r59c54cf3", current, `"storageClassName"`, `"accessModes":["ReadWriteOnce"],"storageClassName"`).
			Replace(golden(t, "record-v1-replacement.json")))
		w.evict("db-0")
		w.settle()
		assert.Equal(t, "v1/1 v2/1", w.running())
		assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		assert.True(t, metav1.IsControlledBy(w.objects()[claimKind+"/data-db-2"], w.set()))
	})
	t.Run("claims that the cache lacks", func(t *testing.T) {
		w := newWorld(t)
		w.start()
		w.lag = func(r *statefulset.Request) { r.Claims = nil }
		rewrite(w.cluster, "db-0", func(pod *corev1.Pod) { pod.UID = "a" })
		rewrite(w.cluster, "db-1", func(pod *corev1.Pod) { pod.UID = "b" })
		rewrite(w.cluster, "db-2", func(pod *corev1.Pod) { pod.UID = "c" })
		w.setRecord(golden(t, "record-v1-claims.json"))
		w.requireQuiet()
	})
	for _, tc := range []struct {
		name, file string
		patches    int
	}{
		{"a deletion, under a webhook", "record-v1-rewritten.json", 0},
		{"a digest of another form costs a write and its note", "record-v1-rollout.json", 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.rewriting(func(set *appsv1.StatefulSet) {
				set.Labels["team"], set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests = "b", storage("2Gi")
			})
			w.start()
			w.setImage("v2")
			w.step()
			rewrite(w.cluster, "db-2", func(pod *corev1.Pod) { pod.UID = "9a07" })
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { delete(set.Annotations, "reconcilekit/rewritten") })
			w.setRecord(golden(t, tc.file))
			generation := w.set().Generation
			w.calls = nil
			w.pass()
			assert.Len(t, w.called("Patch StatefulSet"), tc.patches)
			assert.Equal(t, generation, w.set().Generation)
			assert.Equal(t, []string{"db-2"}, w.called("Delete Pod"))
		})
	}
}

func TestARecordThatCannotBeUsedDisruptsNothing(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"damaged":                  `{"version":1,`,
		"newer":                    `{"version":2}`,
		"a set that is none":       `{"version":1,"replacement":{"set":[]}}`,
		"a set of another type":    `{"version":1,"replacement":{"set":{"spec":7}}}`,
		"a set with one bad field": strings.Replace(golden(t, "record-v1-replacement.json"), `"replicas":2`, `"replicas":"2"`, 1),
		"another set":              strings.ReplaceAll(golden(t, "record-v1-replacement.json"), `"name":"db"`, `"name":"web"`),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			uids := w.start()
			w.setRecord(text)
			w.setImage("v2")
			w.setSize(0, "2Gi")
			w.Restart = func(string) string { return "one" }
			w.rest(statefulset.ReasonRecordUnreadable)
			assert.Equal(t, "v2", w.set().Spec.Template.Spec.Containers[0].Image, "the set itself is kept all the same")
			w.Restart = nil
			assert.Equal(t, uids, w.uids())
			assert.Equal(t, text, w.record())

			w.terminate(w.set())
			w.rest(statefulset.ReasonRecordUnreadable)
			assert.Nil(t, w.set(), "the record may hold its replicas")
			w.remove(revisionKind + "/" + recordName)
			w.settle()
		})
	}
}

func TestARecordOfSomeoneElse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setRecord(golden(t, "record-v1-replacement.json"))
	edit(w.cluster, recordName, func(r *appsv1.ControllerRevision) { r.OwnerReferences[0] = w.anotherController() })
	w.rest(pass.ReasonNotOurs)
	assert.Equal(t, "v1/1 v1/1 v1/1", w.running())

	edit(w.cluster, recordName, func(r *appsv1.ControllerRevision) { r.OwnerReferences = nil })
	w.setCPU("2")
	w.settle()
	assert.True(t, metav1.IsControlledBy(w.objects()[revisionKind+"/"+recordName], w.Owner), "one that was left behind is taken over")
	assert.Empty(t, w.called("Orphan"), "its replacement was tried for another set, and is not wanted")
}

func TestARecordThatARestoreHasLeftWithoutItsOwner(t *testing.T) {
	t.Parallel()
	restore := func(w *world, text string) {
		w.setRecord(text)
		edit(w.cluster, recordName, func(r *appsv1.ControllerRevision) { r.OwnerReferences = nil })
	}
	scenarios(t, map[string]func(*testing.T, *world){
		"its replacement is dropped if nothing of the set is left": func(t *testing.T, w *world) {
			restore(w, golden(t, "record-v1-replacement.json"))
			w.settle()
			assert.Equal(t, "1536Mi: 1536Mi 1536Mi 1536Mi", w.sizes())
		},
		"it begins anew if the old set is back": func(t *testing.T, w *world) {
			w.start()
			restore(w, golden(t, "record-v1-replacement.json"))
			w.setSize(0, "2Gi")
			w.settle()
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"a pod with a new UID is no successor that has never been ready": func(t *testing.T, w *world) {
			w.start()
			w.unready("db-0")
			w.unready("db-1")
			w.setImage("v2")
			w.step()
			restore(w, `{"version":1,"replaced":[{"name":"db-0","uid":"before"}]}`)
			w.rest("NotReady")
			assert.Empty(t, w.called("Delete"))
		},
	})
}
