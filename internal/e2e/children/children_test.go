package children_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

func password() children.Child {
	return children.Child{Desired: secret("admin", "stringData: {password: "+rand.Text()+"}"), Once: []string{"data.password"}}
}

func (a *app) patch(like pass.Object, patch string) {
	require.NoError(a.t, a.Client.Patch(a.t.Context(), a.get(like), client.RawPatch(types.MergePatchType, []byte(patch))))
}

// open-telemetry/opentelemetry-operator#2651 and kubermatic/kubeone#2322
func TestTheLastChildOfAKindIsPruned(t *testing.T) {
	a := newApp(t)
	a.settle(of(config("c"), ingress("web"), budget("web")))
	a.settle(set{{Desired: config("c")}, {Desired: ingress("web"), Disabled: true}})
	assert.Nil(t, a.get(ingress("web")))
	assert.Nil(t, a.get(budget("web")))
}

// stackabletech/hdfs-operator#151 and redhat-developer/rhdh-operator#2733
func TestPruningSparesDataAndWhatIsNotOurs(t *testing.T) {
	a := newApp(t)
	a.create(config("theirs"))
	a.create(config("another-pass", a.controlled()))
	a.run(of(statefulSet("db"), claim("own"), config("theirs", "data: {a: two}")))
	cluster.Await(t, "the set has made its claim", func() bool { return a.get(claim("data-db-0")) != nil })
	a.request.Set = "other"
	a.run(of(config("another-set")))
	a.request.Set = ""

	result := a.run(nil)
	assert.Equal(t, 1, a.count("Delete"))
	assert.Nil(t, a.get(statefulSet("db")))
	require.Len(t, result.Problems, 1)
	assert.Equal(t, children.ReasonRetained, result.Problems[0].Reason)
	assert.Equal(t, "one", a.text(config("theirs"), "data", "a"))

	a.request.MayPruneData = func(pass.Object) bool { return true }
	a.run(nil)
	assert.Equal(t, 1, a.count("Delete PersistentVolumeClaim"))
	assert.Nil(t, a.get(claim("data-db-0")).GetDeletionTimestamp())
}

// grafana/tanka#2225
func TestACopyOfAChildsMetadataIsLeftAlone(t *testing.T) {
	a := newApp(t)
	a.settle(of(service("web")))
	original := a.get(service("web"))
	for _, copied := range []pass.Object{service("copy"), config("web")} {
		copied.SetAnnotations(original.GetAnnotations())
		copied.SetOwnerReferences(original.GetOwnerReferences())
		a.create(copied)
	}
	a.settle(nil)
	assert.Equal(t, []string{"Create Service web", "Delete Service web"}, a.written)
}

func TestAnObjectThatIsNotOurs(t *testing.T) {
	a := newApp(t)
	a.create(config("c", "data: {a: theirs}"))
	result, err := a.try(nil, of(config("c")))
	require.NoError(t, err)
	assert.Equal(t, pass.ReasonNotOurs, result.Ready.Reason, "although the cache does not show it")
	assert.Empty(t, a.written)
	a.settle(set{{Desired: config("c"), Adopt: true}})
	assert.True(t, metav1.IsControlledBy(a.get(config("c")), a.owner))
}

func TestTakingOverRestartsNoPod(t *testing.T) {
	a := newApp(t)
	a.create(deployment("web", a.controlled()))
	a.create(statefulSet("db", a.controlled()))
	a.create(job("once", a.controlled()))
	cluster.Await(t, "there are pods", func() bool { return len(a.pods()) == 3 })
	before := a.podUIDs()
	a.settle(append(of(deployment("web"), statefulSet("db")), children.Child{Desired: job("once"), Recreate: true}))
	assert.Equal(t, before, a.podUIDs())
	assert.Len(t, a.written, 3)
}

// VictoriaMetrics/operator#1522, backube/volsync#291, and a rule that only the CRD has
func TestAnImmutableChange(t *testing.T) {
	class := func(name string) string { return "spec: {type: LoadBalancer, loadBalancerClass: a.io/" + name + "}" }
	for name, pair := range map[string]func(*app) (before, after pass.Object){
		"a load balancer's class": func(*app) (_, _ pass.Object) { return service("s", class("a")), service("s", class("b"), labelled) },
		"the same with its address and node port": func(a *app) (_, _ pass.Object) {
			probe := service("probe", "spec: {type: NodePort}").(*corev1.Service)
			a.create(probe)
			require.NoError(a.t, a.Client.Delete(a.t.Context(), probe))
			fixed := fmt.Sprintf("spec: {clusterIP: %s, ports: [{port: 80, nodePort: %d}]}", probe.Spec.ClusterIP, probe.Spec.Ports[0].NodePort)
			return service("s", class("a"), fixed), service("s", class("b"), fixed, labelled)
		},
		"a Job's image":  func(*app) (_, _ pass.Object) { return job("j"), job("j", image("b"), labelled) },
		"a custom field": func(a *app) (_, _ pass.Object) { return a.widget("w"), a.widget("w", "spec: {color: blue}", labelled) },
		"a sealed config": func(*app) (_, _ pass.Object) {
			return config("c", "immutable: true"), config("c", "immutable: true, data: {a: two}", labelled)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			before, after := pair(a)
			a.run(of(before))
			first := a.get(before).GetUID()
			if name == "a Job's image" {
				cluster.Await(t, "it has a pod", func() bool { return len(a.pods()) == 1 })
			}
			cluster.Await(t, "the other change has gone through", func() bool {
				return a.run(of(after)).Ready.Reason == pass.ReasonImmutable && a.get(after).GetLabels()["a"] == "b"
			})
			again := a.until(pass.ReasonImmutable, of(after))
			assert.Empty(t, again.Events)
			assert.Len(t, again.Problems, 1)
			assert.Equal(t, first, a.get(after).GetUID())

			pods := a.podUIDs()
			cluster.Await(t, "it is made anew", func() bool {
				problems := a.run(set{{Desired: after, Recreate: true}}).Problems
				require.Empty(t, problems)
				return len(a.sent) == 0
			})
			assert.NotEqual(t, first, a.get(after).GetUID())
			assert.Equal(t, 1, a.count("Delete"))
			cluster.Await(t, "the old pods are gone", func() bool {
				return !slices.ContainsFunc(a.podUIDs(), func(uid string) bool { return slices.Contains(pods, uid) })
			})
		})
	}
}

func TestRecreateSparesWhatItCannotReplace(t *testing.T) {
	a := newApp(t)
	a.create(service("other"))
	a.run(of(a.widget("w"), claim("c"), statefulSet("db"), service("s")))
	all := of(a.widget("w", "spec: {color: blue, size: 101}"), claim("c", "spec: {accessModes: [ReadWriteMany]}"),
		statefulSet("db", "spec: {serviceName: x}"), service("s", "spec: {clusterIP: "+a.text(service("other"), "spec", "clusterIP")+"}"))
	for i := range all {
		all[i].Recreate = true
	}
	cluster.Await(t, "all four are reported", func() bool { return len(a.run(all).Problems) == 4 })
	assert.Zero(t, a.count("Delete"))
}

func TestWaves(t *testing.T) {
	a := newApp(t)
	a.run(of(config("old")))
	all := set{
		{Desired: claim("data")}, {Desired: a.widget("silent")}, {Desired: service("bad", "spec: {ports: [{port: 99999}]}")}, {Desired: job("migrate")},
		{Desired: config("later"), Wave: 1},
	}
	assert.Len(t, a.run(all).Problems, 1)
	assert.Equal(t, []string{"Create ConfigMap old", "Create PersistentVolumeClaim data", "Create Widget silent", "Create Job migrate", "Delete ConfigMap old"}, a.written)

	all[2].Disabled, a.request.Now = true, time.Now().Add(time.Hour)
	a.run(all)
	assert.Nil(t, a.get(config("later")), "the Job has not finished")
	cluster.Await(t, "neither the claim nor the silent resource holds the wave", func() bool {
		a.runPods()
		a.run(all)
		return a.get(config("later")) != nil
	})
	assert.Equal(t, "PersistentVolumeClaim data: it is not bound to a volume", a.run(all).Ready.Message)
}

// project-koku/koku-service-operator#176 and openstack-k8s-operators/neutron-operator#335
func TestARollout(t *testing.T) {
	a := newApp(t)
	render := func(name string, pieces ...string) set {
		return set{password(), {Desired: config(name, pieces...)}, {Desired: deployment("web", "spec: {replicas: 3}", mounting(name)), RollOnConfigChange: true}}
	}
	a.settle(render("first"))
	stored, pods := a.text(secret("admin"), "data"), a.podUIDs()
	a.settle(render("first", labelled))
	assert.Equal(t, pods, a.podUIDs())

	cluster.Await(t, "one of three is updated", func() bool {
		result := a.run(render("second"))
		require.Equal(t, metav1.ConditionFalse, result.Ready.Status)
		require.NotNil(t, a.get(config("first")), "the old pods still use it")
		return result.Ready.Message == "Deployment web: 1 of 3 pods are up to date"
	})
	a.settle(render("second"))
	assert.Nil(t, a.get(config("first")))

	pods = a.podUIDs()
	a.settle(render("second", "data: {a: two}"))
	assert.NotSubset(t, a.podUIDs(), pods[:1], "a changed config rolls the pods")
	assert.Equal(t, stored, a.text(secret("admin"), "data"))

	a.patch(secret("admin"), `{"data": null}`)
	pods = a.podUIDs()
	a.settle(render("second", "data: {a: two}"))
	assert.Contains(t, a.text(secret("admin"), "data"), "password")
	assert.NotSubset(t, a.podUIDs(), pods[:1], "and so does a new password")
}

// pulumi/pulumi-kubernetes#1066, helm/helm#7424 and helm/helm#13269
func TestOnDeleteAndAScaleDown(t *testing.T) {
	a := newApp(t)
	render := func(replicas int, name string) set {
		return of(statefulSet("db", image(name), fmt.Sprintf("spec: {replicas: %d, updateStrategy: {type: OnDelete}}", replicas)))
	}
	a.settle(render(2, "a"))
	a.settle(render(2, "b"))
	assert.Contains(t, a.run(render(2, "b")).Children[0].Message, "2 of 2 outdated")

	last := object("v1 Pod db-1")
	a.patch(last, `{"metadata": {"finalizers": ["a.io/b"]}}`)
	cluster.Await(t, "the last pod is on its way out", func() bool {
		result := a.run(render(1, "b"))
		require.Equal(t, metav1.ConditionFalse, result.Ready.Status)
		return result.Children[0].Reason == "ScalingDown"
	})
	a.patch(last, `{"metadata": {"finalizers": null}}`)
	a.settle(render(1, "b"))
}

func TestTheOwnersDeletion(t *testing.T) {
	a := newApp(t)
	a.patch(a.owner, `{"metadata": {"finalizers": ["a.io/b"]}}`)
	all := append(of(config("owned"), a.role("kept"), a.role("dropped")), children.Child{Desired: config("lasting"), Outlive: true})
	a.settle(all)
	all[2].Disabled = true
	a.settle(all)
	assert.Nil(t, a.get(a.role("dropped")))

	require.NoError(t, a.Client.Delete(t.Context(), a.owner))
	a.owner, a.written = a.get(a.owner), nil
	all = append(all, of(config("late"))...)
	assert.True(t, a.run(all).Finalized)
	assert.Nil(t, a.get(a.role("kept")))
	assert.Equal(t, []string{"Delete ClusterRole " + a.namespace + "-kept"}, a.written)
	a.patch(a.owner, `{"metadata": {"finalizers": null}}`)
	cluster.Await(t, "the garbage collector has been", func() bool { return a.get(config("owned")) == nil })

	a.owner = a.newOwner("owner")
	a.create(a.owner)
	a.settle(set{{Desired: config("lasting"), Outlive: true, Adopt: true}})
	assert.Zero(t, a.count("Create"))
}

func TestARefusedSecretShowsNoValue(t *testing.T) {
	a := newApp(t)
	result := a.run(of(secret("s", `type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}`)))
	assert.Equal(t, pass.ReasonRefused, result.Ready.Reason)
	assert.Contains(t, result.Ready.Message, ".dockerconfigjson")
	assert.NotContains(t, fmt.Sprint(result), "hunter2")
}
