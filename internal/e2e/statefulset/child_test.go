package statefulset_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestAsAChild(t *testing.T) {
	w := newSite(t, cluster.Shared(t)).newWorld(t, 3)
	w.desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Retain"
	disabled := false
	w.run = func(r statefulset.Request, send pass.Send) (result statefulset.Result, _ error) {
		live := []runtime.Object{
			&corev1.PodList{Items: r.Pods}, &corev1.PersistentVolumeClaimList{Items: r.Claims},
			&appsv1.ControllerRevisionList{Items: r.Revisions}, &storagev1.StorageClassList{Items: r.Classes},
		}
		if r.Live != nil {
			live = append(live, r.Live)
		}
		all, err := children.Run(children.Request{
			Owner: r.Owner, Scheme: r.Scheme, Manager: r.Manager, Now: r.Now, Live: live,
			Children: []children.Child{{Desired: r.Desired, Keeper: statefulset.Keeper(w.request, &result.Counts), Disabled: disabled}},
		}, send)
		result.Outcome = all.Outcome
		return result, err
	}
	uids := w.start()
	w.edit()
	w.settle()
	w.requireEdited(uids)

	// stackabletech/hdfs-operator#151.
	disabled = true
	w.until("the set, its pods and its record are pruned", func(statefulset.Result) bool {
		r := w.read()
		return r.Live == nil && len(r.Pods)+len(r.Revisions) == 0
	})
	require.Len(t, w.claims(), 3)
}
