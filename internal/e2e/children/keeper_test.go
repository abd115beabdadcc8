package children_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// database renders a set whose StatefulSet is kept by pass/statefulset, between two other waves.
func (a *app) database(size, setting string) set {
	claims := "spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: " + a.namespace +
		", accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}]}"
	return set{
		password(),
		{Desired: config("c", "data: {a: "+setting+"}")},
		{Desired: statefulSet("db", mounting("c"), claims), Wave: 1, RollOnConfigChange: true, Keeper: statefulset.Keeper(statefulset.Request{}, nil)},
		{Desired: config("last", "data: {a: "+size+"}"), Wave: 2},
	}
}

func newDatabase(t *testing.T) *app {
	a := newApp(t)
	a.alsoWatched = []client.ObjectList{&corev1.PodList{}, &appsv1.ControllerRevisionList{}, &storagev1.StorageClassList{}}
	a.grant("keeper", keeperRules())
	for _, o := range []pass.Object{
		object("storage.k8s.io/v1 StorageClass "+a.namespace, "provisioner: example.com/none, allowVolumeExpansion: true"),
		object("v1 PersistentVolume "+a.namespace,
			"spec: {storageClassName: "+a.namespace+", accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /unused}}"),
	} {
		require.NoError(t, a.Client.Create(t.Context(), o))
		t.Cleanup(func() { require.NoError(t, a.Client.Delete(context.Background(), o)) })
	}
	a.settle(a.database("1Gi", "one"))
	cluster.Await(t, "the claim is bound", func() bool { return a.text(claim("data-db-0"), "status", "phase") == "Bound" })
	return a
}

// enterGap grows the claim until the StatefulSet has been orphaned, and lets no new one be made.
func (a *app) enterGap() {
	a.around = func(call pass.Call, send pass.Send) error {
		if call.Verb == pass.Create && call.Object.GetName() == "db" {
			return errors.New("stopped")
		}
		return send(call)
	}
	cluster.Await(a.t, "the StatefulSet is gone", func() bool {
		result, _ := a.try(a.cache(), a.database("2Gi", "one"))
		require.Equal(a.t, metav1.ConditionFalse, result.Ready.Status)
		if grown := claim("data-db-0"); a.text(grown, "spec", "resources", "requests", "storage") == "2Gi" {
			resized := client.RawPatch(types.MergePatchType, []byte(`{"status": {"capacity": {"storage": "2Gi"}}}`))
			require.NoError(a.t, a.Client.Status().Patch(a.t.Context(), a.get(grown), resized))
		}
		return a.get(statefulSet("db")) == nil
	})
	assert.Equal(a.t, "1Gi", a.text(config("last"), "data", "a"), "the next wave waits")
	a.around = nil
}

func TestAKeptStatefulSetRollsWithItsConfigAndIsPruned(t *testing.T) {
	a := newDatabase(t)
	pods := a.podUIDs()
	a.settle(a.database("1Gi", "two"))
	assert.NotEqual(t, pods, a.podUIDs())
	assert.Equal(t, 1, a.count("Delete Pod"))
	a.settle(nil)
	assert.Empty(t, a.pods())
	assert.Nil(t, a.get(config("c")))
	assert.Nil(t, a.get(claim("data-db-0")).GetDeletionTimestamp())
}

func TestAKeptStatefulSetComesBackFromItsGapThoughItsWaveIsHeld(t *testing.T) {
	a := newDatabase(t)
	pods := a.podUIDs()
	a.enterGap()
	held := append(a.database("2Gi", "one"), children.Child{Desired: job("unfinished")})
	cluster.Await(t, "the StatefulSet is back", func() bool {
		require.Equal(t, metav1.ConditionFalse, a.run(held).Ready.Status)
		return a.get(statefulSet("db")) != nil
	})
	a.settle(a.database("2Gi", "one"))
	assert.Subset(t, a.podUIDs(), pods)
	assert.Contains(t, a.text(statefulSet("db"), "spec", "volumeClaimTemplates"), "2Gi")
	a.settle(nil)
	assert.Nil(t, a.get(statefulSet("db")), "it has kept its mark")
}

func TestAKeptStatefulSetThatIsDroppedInItsGapLeavesNoPod(t *testing.T) {
	a := newDatabase(t)
	a.enterGap()
	a.run(nil)
	assert.NotNil(t, a.get(config("c")), "its pod still uses it")
	a.settle(nil)
	assert.Empty(t, a.pods())
	assert.Nil(t, a.get(claim("data-db-0")).GetDeletionTimestamp())
}
