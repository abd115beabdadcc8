package stories

// This file has the stories with webhooks, policies and quotas.

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func admissionStories() []story {
	return []story{
		{name: "a tag that moves restarts no pod behind a webhook on creation", passes: both, tell: outlastsMovedTag(false)},
		{name: "a tag that moves restarts no pod behind a webhook on every write", passes: both, tell: outlastsMovedTag(true)},
		{name: "a tag that moves restarts no pod of a Deployment", passes: childrenOnly, tell: func(w *world) {
			moveTags := w.pinTags(true)
			web := add(w, shop.Deployment(), children.Child{})
			w.start()
			moveTags()
			w.edit(func() { web.Spec.Replicas, web.Labels = ptr.To[int32](3), map[string]string{"team": "a"} })
			w.settle()
			w.requireSame()
		}},
		{name: "a new webhook on creation restarts no pod when a claim grows", passes: both, stops: true, tell: outlastsNewWebhook(false)},
		{name: "a new webhook on every write restarts no pod when a claim grows", passes: both, stops: true, tell: outlastsNewWebhook(true)},
		{name: "a field that the server drops is reported, and sent again later", passes: both, tell: func(w *world) {
			remove := w.Mutate(Webhook{OnUpdate: true, Mutate: func(template *corev1.PodTemplateSpec) { template.Spec.HostUsers = nil }})
			w.set.Spec.Template.Spec.HostUsers = ptr.To(true)
			w.createOwner()
			w.until(func() bool { return w.isReady() && slices.Contains(w.problems(), children.ReasonRewritten) })
			remove()
			w.Advance(11 * time.Minute)
			w.settle()
			require.NotNil(w.t, w.liveSet().Spec.Template.Spec.HostUsers)
			require.Empty(w.t, w.problems())
		}},
		{name: "a policy that freezes updates recreates no Service", passes: childrenOnly, tell: func(w *world) {
			service := add(w, shop.Service("web"), children.Child{Recreate: true})
			w.start()
			remove := w.Validate(Policy{Kind: "Service", Resource: "services", OnUpdate: true, Expression: "false", Allows: func(pass.Object) bool { return false }})
			w.edit(func() { service.Labels = map[string]string{"team": "a"} })
			w.settleAs(pass.ReasonRefused)
			remove()
			w.settle()
			require.Equal(w.t, []string{"Patch Service web"}, w.writes)
		}},
		{name: "a policy that denies the successor keeps the pod", passes: both, tell: func(w *world) {
			w.start()
			w.Validate(Policy{Kind: podKind, Resource: "pods", Expression: "object.spec.containers[0].image != 'db:2'", Allows: func(o pass.Object) bool {
				pod, ok := o.(*corev1.Pod)
				return ok && pod.Spec.Containers[0].Image != "db:2"
			}})
			w.edit(w.upgrade)
			w.settleAs(statefulset.ReasonTemplateRefused)
			w.requireSame()
		}},
		{name: "a quota behind a full one keeps the pod", passes: both, tell: func(w *world) {
			w.setReplicas(2)
			w.start()
			w.quota("a-pods", nil, "pods", "2")
			w.quota("b-memory", nil, "requests.memory", "3Gi")
			w.edit(func() { w.upgrade(); w.setMemory("8Gi") })
			w.settleAs(statefulset.ReasonTemplateRefused)
			w.requireSame()
		}},
		{name: "a quota for the successor's priority class keeps the pod", passes: both, tell: func(w *world) {
			w.start()
			w.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Value: 1})
			w.quota("scoped", &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{
				ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn, Values: []string{w.namespace},
			}}}, "pods", "0")
			w.edit(func() { w.set.Spec.Template.Spec.PriorityClassName = w.namespace })
			w.settleAs(statefulset.ReasonTemplateRefused)
			w.requireSame()
		}},
		{name: "a full quota lets a successor through that needs no more", passes: both, tell: func(w *world) {
			w.setReplicas(2)
			w.start()
			w.quota("full", nil, "pods", "2", "requests.memory", "2Gi", "count/statefulsets.apps", "1")
			w.edit(func() { w.upgrade(); w.grow() })
			w.settle()
			require.Equal(w.t, []string{"db-1", "db-0"}, w.deletedPods())
		}},
		{name: "a successor that needs more rolls once the quota is gone", passes: both, tell: func(w *world) {
			w.start()
			quota := w.quota("full", nil, "pods", "3")
			w.edit(func() { w.upgrade(); w.setMemory("2Gi") })
			w.settleAs(statefulset.ReasonTemplateRefused)
			w.requireSame()
			w.Delete(quota, background)
			w.settle()
			require.Len(w.t, w.deletedPods(), 3)
		}},
		{name: "a claim that the cache never shows uses up no quota", passes: childrenOnly, tell: func(w *world) {
			quota := w.quota("storage", nil, "requests.storage", "5Gi")
			add(w, &shop.StatefulSet().Spec.VolumeClaimTemplates[0], children.Child{})
			w.freeze(claimKind)
			w.start()
			for range 6 {
				w.settle()
			}
			w.requireUsed(quota, "requests.storage", "1Gi")
		}},
		{name: "recreating a Service uses up no quota", passes: childrenOnly, tell: func(w *world) {
			quota := w.quota("services", nil, "services", "3")
			service := add(w, shop.Service("web"), children.Child{Recreate: true})
			w.start()
			w.edit(func() { service.Spec.ClusterIP = corev1.ClusterIPNone })
			w.settle()
			require.Equal(w.t, []string{"Delete Service web", "Create Service web"}, w.writes)
			w.requireUsed(quota, "services", "1")
		}},
	}
}

// requireUsed also says that no Create has been refused, since a recount may have hidden its charge.
func (w *world) requireUsed(quota *corev1.ResourceQuota, name corev1.ResourceName, amount string) {
	w.t.Helper()
	for _, call := range w.calls {
		require.NotRegexp(w.t, `^Create .*\): `, call)
	}
	w.Await(func() bool { return w.Get(quota) && ptr.To(quota.Status.Used[name]).String() == amount })
}

func outlastsMovedTag(onUpdate bool) func(*world) {
	return func(w *world) {
		moveTags := w.pinTags(onUpdate)
		w.start()
		moveTags()
		for _, edit := range []func(){
			func() { w.setReplicas(4) }, func() { w.setCPU("2") }, func() { w.set.Labels = map[string]string{"team": "a"} }, w.grow,
		} {
			w.edit(edit)
			w.settle()
			w.requireSame()
		}
		require.Equal(w.t, slices.Repeat([]string{"db:1@old"}, 4), w.images())
	}
}

func outlastsNewWebhook(onUpdate bool) func(*world) {
	return func(w *world) {
		w.start()
		w.Mutate(Webhook{OnUpdate: onUpdate, Mutate: func(template *corev1.PodTemplateSpec) {
			template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PROXY", Value: "on"}}
		}})
		w.edit(w.grow)
		w.settle()
		w.requireGrown()
	}
}
