package specdiff_test

import (
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// rewritten returns a desired Deployment, and what a webhook that raises its CPU request made of it.
func rewritten(t *testing.T) (desired, written *appsv1.Deployment) {
	desired = typed.of(t, container.parse(t, "image: a, resources: {requests: {cpu: 100m}}")).(*appsv1.Deployment)
	written = typed.of(t, container.stored(t, "image: a, resources: {requests: {cpu: 250m}}")).(*appsv1.Deployment)
	desired.Labels, written.Labels, written.Generation = map[string]string{"a": "b"}, map[string]string{"a": "b"}, 2
	return desired, written
}

func TestMemo(t *testing.T) {
	const cpu = `spec.template.spec.containers[name=app].resources.requests.cpu: `
	type scene struct {
		desired, live *appsv1.Deployment
		memo          *specdiff.Memo
	}
	tests := []struct {
		name   string
		change func(scene)
		want   string
	}{
		{"nothing has changed", func(scene) {}, ""},
		{"an autoscaler moves the generation", func(s scene) { s.live.Spec.Replicas, s.live.Generation = ptr.To[int32](5), 3 }, ""},
		{"the cache has not seen the write", func(s scene) { s.live.Labels, s.live.Generation = nil, 1 }, ""},
		{"a label is edited, which moves no generation", func(s scene) { s.live.Labels["a"] = "c" }, `metadata.labels.a: "c" -> "b"`},
		{"the rewritten value is edited", func(s scene) {
			s.live.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("2")
		}, cpu + `"2" -> "100m"`},
		{"desired changes", func(s scene) { s.desired.Labels = nil }, cpu + `"250m" -> "100m"`},
		{"the object is recreated", func(s scene) { s.live.UID = "2" }, cpu + `"250m" -> "100m"`},
		{"it is forgotten", func(s scene) { s.memo.Forget(s.live.UID) }, cpu + `"250m" -> "100m"`},
		{"it is pushed out", func(s scene) {
			other := s.live.DeepCopy()
			other.UID = "2"
			_, _ = s.memo.Remember(s.desired, other)
		}, cpu + `"250m" -> "100m"`},
		{"an old copy is not taken for an answer", func(s scene) {
			s.live.Labels = nil
			old := s.live.DeepCopy()
			old.Generation = 1
			_, _ = s.memo.Remember(s.desired, old)
		}, `metadata.labels.a: add "b"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := scene{memo: &specdiff.Memo{Limit: 1}}
			s.desired, s.live = rewritten(t)
			lost, err := s.memo.Remember(s.desired, s.live)
			require.NoError(t, err)
			require.Equal(t, cpu+`"250m" -> "100m"`, lost.String())
			tt.change(s)
			assert.Equal(t, tt.want, checkedMerge(t, s.desired, s.live, specdiff.Remembering(s.memo)).String())
		})
	}
}

func TestMemoAcceptsAPrunedFieldAndAnInsistentAddition(t *testing.T) {
	var memo specdiff.Memo
	desired, written := untyped.of(t, custom.parse(t, "size: 1, newField: 1")), untyped.of(t, custom.stored(t, "size: 1, injected: 1"))
	lost, err := memo.Remember(desired, written)
	require.NoError(t, err)
	assert.Equal(t, "spec.newField: add 1", lost.String())
	assert.Empty(t, checkedMerge(t, desired, written, specdiff.Remembering(&memo), specdiff.Exact()))
}

func TestOwnersOfOneObjectShareAMemo(t *testing.T) {
	var memo specdiff.Memo
	written := untyped.of(t, custom.stored(t, ""))
	desired := func(owner int) apiObject { return untyped.of(t, custom.parse(t, "pruned"+strconv.Itoa(owner)+": 1")) }
	track := func(owner int) specdiff.Option { return specdiff.Track(strconv.Itoa(owner)) }
	matches := func(owner int) bool {
		same, err := specdiff.Matches(desired(owner), written, track(owner), specdiff.Remembering(&memo))
		require.NoError(t, err)
		return same
	}
	const owners = 17
	for owner := range owners {
		adopt(t, desired(owner), written, strconv.Itoa(owner))
		_, err := memo.Remember(desired(owner), written, track(owner))
		require.NoError(t, err)
	}
	for owner := range owners {
		assert.Equal(t, owner > 0, matches(owner), "all but the oldest of too many are remembered: %d", owner)
	}
	memo.Forget(written.GetUID())
	assert.False(t, matches(1))
}

func TestTheZeroMemoIsBounded(t *testing.T) {
	var memo specdiff.Memo
	desired := &corev1.ConfigMap{Data: map[string]string{"pruned": "x"}}
	written := func(i int) *corev1.ConfigMap {
		live := &corev1.ConfigMap{}
		live.UID, live.ResourceVersion = types.UID(strconv.Itoa(i)), "7"
		return live
	}
	for i := range 10_001 {
		_, err := memo.Remember(desired, written(i))
		require.NoError(t, err)
	}
	assert.Empty(t, checkedMerge(t, desired, written(1), specdiff.Remembering(&memo)))
	assert.NotEmpty(t, checkedMerge(t, desired, written(0), specdiff.Remembering(&memo)))
}

func TestMemoNeedsAStoredObject(t *testing.T) {
	var absent *specdiff.Memo
	absent.Forget("1")
	_, err := absent.Remember(&corev1.Pod{}, &corev1.Pod{})
	require.ErrorContains(t, err, "Memo")
	_, err = new(specdiff.Memo).Remember(&corev1.Pod{}, &corev1.Pod{})
	require.ErrorContains(t, err, "written.metadata.uid")
}

func TestSharedValuesAreSafeForConcurrentUse(t *testing.T) {
	var memo specdiff.Memo
	desired, live := rewritten(t)
	desired.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("1.5Gi")}
	live.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("1536Mi")}
	opts := options{specdiff.Remembering(&memo), specdiff.Track("me"), specdiff.Ignore("spec.replicas")}
	crd, widget := specdiff.Schema([]byte(widgetCRD)), custom.stored(t, "zones: [a]")
	var group sync.WaitGroup
	failures := make([]error, 8)
	for i := range failures {
		group.Go(func() {
			for range 20 {
				_, rememberErr := memo.Remember(desired, live, opts...)
				_, patchErr := specdiff.Patch(desired, live, opts...)
				_, matchErr := specdiff.Matches(widget, widget, crd)
				failures[i] = errors.Join(failures[i], rememberErr, patchErr, matchErr)
				memo.Forget(types.UID("1"))
			}
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(failures...))
}
