package stories

// This file has the stories about other people's objects, and about children that are ready in their own way.

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// nodePorts keeps the stories on one cluster apart, in the range that the server does not hand out by itself.
var nodePorts atomic.Int32

func newNodePort() int32 { return 30000 + nodePorts.Add(1)%80 }

func neighbourStories() []story {
	return []story{
		{name: "a suspended CronJob holds no wave", passes: childrenOnly, tell: func(w *world) {
			add(w, &batchv1.CronJob{ObjectMeta: shop.Named("backup"), Spec: batchv1.CronJobSpec{
				Schedule: "0 0 * * *", Suspend: ptr.To(true), JobTemplate: batchv1.JobTemplateSpec{Spec: shop.Job().Spec},
			}}, children.Child{})
			add(w, config("later"), children.Child{Wave: 1})
			w.start()
			require.NotNil(w.t, get[corev1.ConfigMap](w, "later"))
		}},
		{name: "a paused Deployment whose replicas are available holds no wave", passes: childrenOnly, tell: func(w *world) {
			web := add(w, shop.Deployment(), children.Child{})
			w.start()
			w.edit(func() {
				web.Spec.Paused = true
				shop.SetImage(&web.Spec.Template, "web:2")
				add(w, config("later"), children.Child{Wave: 1})
			})
			w.settle()
			w.requireSame()
			require.NotNil(w.t, get[corev1.ConfigMap](w, "later"))
		}},
		{name: "a suspended Job holds its wave", passes: childrenOnly, tell: func(w *world) {
			job := add(w, shop.Job(), children.Child{})
			job.Spec.Suspend = ptr.To(true)
			add(w, config("later"), children.Child{Wave: 1})
			w.createOwner()
			w.idle()
			require.False(w.t, w.isReady())
			require.Equal(w.t, []string{"Create Job migrate"}, w.writes)
			w.edit(func() { job.Spec.Suspend = ptr.To(false) })
			w.settle()
		}},
		{name: "a foreign object that is full of annotations stops no sibling", passes: childrenOnly, tell: func(w *world) {
			foreign := &corev1.ConfigMap{ObjectMeta: w.named("foreign")}
			foreign.Annotations = map[string]string{"a": strings.Repeat("x", 256<<10-10)}
			w.Create(foreign)
			add(w, config("foreign"), children.Child{})
			add(w, config("sibling"), children.Child{})
			w.createOwner()
			w.settleAs(pass.ReasonNotOurs)
			require.NoError(w.t, w.err)
			require.Equal(w.t, []string{"Create ConfigMap sibling"}, w.writes)
		}},
		{name: "a file system that grows online is no Problem until it is overdue", passes: both, tell: func(w *world) {
			w.start()
			mend := w.Inject(passtest.StalledFileSystem, "data-db-0")
			w.edit(w.grow)
			w.afterPass = func() { require.Empty(w.t, w.problems()) }
			w.until(func() bool {
				return w.outcome.Ready.Reason == "Expanding" && strings.Contains(w.outcome.Ready.Message, "file system") && len(w.written("Create StatefulSet")) > 0
			})
			w.afterPass = nil
			w.Advance(6 * time.Minute)
			w.settleWith("FileSystemResizePending")
			mend()
			w.settle()
			w.requireGrown()
		}},
		{name: "a claim that is scaled away goes with the set that has replaced its own", passes: both, stops: true, tell: func(w *world) {
			w.deleteClaimsWithTheSet()
			w.start()
			w.edit(func() { w.setReplicas(2) })
			w.settle()
			w.edit(w.grow)
			w.settle()
			w.requireSame("data-db-2")
			w.Delete(w.app(), background)
			w.requireCollected()
		}},
		{name: "a Service is recreated with a node port that is free", passes: childrenOnly, tell: func(w *world) {
			port := newNodePort()
			w.askForNodePort(port)
			w.settle()
			require.Equal(w.t, port, get[corev1.Service](w, "web").Spec.Ports[0].NodePort)
			require.Len(w.t, list[*corev1.Service](w), 1)
		}},
		{name: "a Service is recreated with the node port that it holds", passes: childrenOnly, tell: func(w *world) {
			port, service := newNodePort(), add(w, shop.Service("web"), children.Child{Recreate: true})
			service.Spec.Type, service.Spec.Ports[0].NodePort, service.Spec.LoadBalancerClass = corev1.ServiceTypeLoadBalancer, port, ptr.To("example.com/a")
			w.createOwner()
			w.untilWritten("Create Service")
			w.edit(func() { service.Spec.LoadBalancerClass = ptr.To("example.com/b") })
			w.untilWritten("Create Service")
			w.idle()
			require.Equal(w.t, []string{"Create Service web", "Delete Service web", "Create Service web"}, w.writes)
			require.Equal(w.t, port, get[corev1.Service](w, "web").Spec.Ports[0].NodePort)
		}},
		{name: "a release with every kind of write makes each once", passes: childrenOnly, stops: true, tell: func(w *world) {
			release := func(version string) {
				w.children = []children.Child{credentials()}
				add(w, config("config-"+version), children.Child{})
				shop.SetImage(&add(w, shop.Deployment(), children.Child{}).Spec.Template, "web:"+version)
				shop.SetImage(&add(w, shop.Job(), children.Child{Recreate: true}).Spec.Template, "migrate:"+version)
				add(w, shop.Service("web"), children.Child{Wave: 1}).Labels = map[string]string{"version": version}
			}
			release("1")
			w.start()
			w.edit(func() { release("2") })
			w.settle()
			require.ElementsMatch(w.t, []string{
				"Create ConfigMap config-2", "Patch Deployment web", "Delete Job migrate", "Create Job migrate", "Patch Service web", "Delete ConfigMap config-1",
			}, w.writes)
		}},
		{name: "a Service is not recreated with a node port that is taken", passes: childrenOnly, tell: func(w *world) {
			port, other := newNodePort(), shop.Service("other")
			other.Namespace, other.Spec.Type, other.Spec.Ports[0].NodePort = w.namespace, corev1.ServiceTypeNodePort, port
			w.Create(other)
			w.askForNodePort(port)
			w.settleAs(pass.ReasonRefused)
			require.Empty(w.t, w.writes)
		}},
	}
}

// askForNodePort starts with a headless Service, which cannot get a node port without being made anew.
func (w *world) askForNodePort(port int32) {
	service := add(w, shop.Service("web"), children.Child{Recreate: true})
	service.Spec.ClusterIP = corev1.ClusterIPNone
	w.start()
	w.edit(func() {
		service.Spec.ClusterIP, service.Spec.Type, service.Spec.Ports[0].NodePort = "", corev1.ServiceTypeNodePort, port
	})
}
