package pass_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestRecreateReplacesASetAroundItsPods(t *testing.T) {
	t.Parallel()
	type set = appsv1.StatefulSet
	for _, tc := range []struct {
		name   string
		edit   func(*set)
		reason string
		rolled []string
	}{
		{"another pod management policy", func(s *set) { s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }, "Ready", nil},
		{"another class, for claims to come", func(s *set) { s.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = ptr.To("hdd") }, "Ready", nil},
		{"a label on the claim template, and a larger size", func(s *set) {
			s.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"backup": "yes"}
			shop.SetStorage(s, "2Gi")
		}, "Ready", nil},
		{"another service name rolls the pods that have the old one", func(s *set) { s.Spec.ServiceName = "peers" }, "Ready", around(replace, "a-1", "a-0")},
		{"a selector that the pods match", func(s *set) { delete(s.Spec.Selector.MatchLabels, "app") }, "Ready", nil},
		{"the template follows such a selector", func(s *set) {
			delete(s.Spec.Selector.MatchLabels, "app")
			delete(s.Spec.Template.Labels, "app")
		}, "Ready", around(replace, "a-1", "a-0")},
		{"not one that they do not match", func(s *set) { s.Spec.Selector.MatchLabels["tier"], s.Spec.Template.Labels["tier"] = "x", "x" }, "Immutable", nil},
		{"not a further claim template", func(s *set) {
			s.Spec.VolumeClaimTemplates = append(s.Spec.VolumeClaimTemplates, *s.Spec.VolumeClaimTemplates[0].DeepCopy())
			s.Spec.VolumeClaimTemplates[1].Name, s.Spec.ServiceName = "wal", "peers"
		}, "Immutable", nil},
		{"not a renamed one", func(s *set) { s.Spec.VolumeClaimTemplates[0].Name = "store" }, "Immutable", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newCluster(t)
			f := newFleet(t, c, retention(zone("a", 3), "Delete", "Retain")).start()
			f.choices.Recreate = true
			f.scale(2)
			before, old := f.start().uids(), zone("a", 0)
			require.True(t, c.Get(old))
			f.editAll(tc.edit)
			f.rest(tc.reason)
			f.requireLog(tc.rolled...)

			live, after := zone("a", 0), f.uids()
			require.True(t, c.Get(live))
			assert.Equal(t, tc.reason == pass.ReasonReady, live.UID != old.UID)
			if tc.rolled != nil {
				maps.Copy(before, map[string]types.UID{"a-0": after["a-0"], "a-1": after["a-1"]})
			}
			assert.Equal(t, before, after)
			for _, claim := range passtest.List[*corev1.PersistentVolumeClaim](c) {
				assert.True(t, len(claim.OwnerReferences) == 1 && metav1.IsControlledBy(claim, live), claim.Name)
			}
			c.TakeCalls()
			f.rest(tc.reason)
			assert.Empty(t, c.TakeCalls())
		})
	}
}

func TestRecreateDoesNotChaseAWebhook(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	f := newFleet(t, c, zone("a", 1)).start()
	c.Hook(func(r passtest.Request) error {
		switch o := r.Object.(type) {
		case *appsv1.StatefulSet:
			if r.Verb == pass.Create {
				o.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = ptr.To("ssd")
			}
		case *corev1.Pod:
			if r.Verb == pass.Create {
				o.Spec.Subdomain = "theirs"
			}
		}
		return nil
	})
	f.choices = statefulset.Request{Recreate: true, Before: f.callBefore, After: f.callAfter}
	f.editAll(func(set *appsv1.StatefulSet) {
		set.Spec.ServiceName, set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = "peers", ptr.To("hdd")
	})
	f.settle()
	f.requireLog(around(replace, "a-0")...)
}
