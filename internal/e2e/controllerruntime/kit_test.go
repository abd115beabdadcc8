package controllerruntime_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass/children"
	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func configMap(name metav1.ObjectMeta) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"a": "1"}}
}

func secret(name metav1.ObjectMeta) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: name, Data: map[string][]byte{"a": []byte("hunter2")}}
}

func loose(gvk schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func template(name string) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	labels := map[string]string{"app": name}
	return &metav1.LabelSelector{MatchLabels: labels}, corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{SchedulerName: "nobody", Containers: []corev1.Container{{Name: "main", Image: cluster.Image("1")}}},
	}
}

func deployment(name metav1.ObjectMeta) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Replicas: ptr.To[int32](0)}}
	d.Spec.Selector, d.Spec.Template = template(name.Name)
	return d
}

// together runs scenarios at once. They mostly wait, so t.Parallel's limit of one for each core is too low.
func together[Row any](t *testing.T, rows map[string]Row, run func(*testing.T, Row)) {
	t.Parallel()
	var group sync.WaitGroup
	for name, row := range rows {
		group.Go(func() { t.Run(name, func(t *testing.T) { run(t, row) }) })
	}
	group.Wait()
}

func TestEveryChildIsWatchedAndGoesWithItsOwner(t *testing.T) {
	t.Parallel()
	o := newOperator(t, &corev1.ConfigMap{}, &rbacv1.ClusterRole{})
	elsewhere, label := o.Namespace(t), map[string]string{"kept": "yes"}
	o.options.Cache.DefaultNamespaces[elsewhere] = cache.Config{}
	all := func() []client.Object {
		return []client.Object{
			configMap(o.named("outliving")), configMap(o.named("owned")), configMap(metav1.ObjectMeta{Namespace: elsewhere, Name: "marked"}),
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: o.namespace}},
		}
	}
	o.deaf, o.desired = true, func(*webv1.App) (desired []children.Child) {
		for i, object := range all() {
			object.SetLabels(label)
			desired = append(desired, children.Child{Desired: object, Outlive: i == 0})
		}
		return desired
	}
	o.start()
	o.await("Ready")
	for _, object := range all() {
		o.patch(object, `{"metadata": {"labels": {"kept": "no"}}}`)
		cluster.Await(t, object.GetName()+" is put back", func() bool { return o.has(object) && object.GetLabels()["kept"] == "yes" })
	}

	require.NoError(t, o.Client.Delete(t.Context(), o.app()))
	cluster.Await(t, "the finalizer has gone", func() bool { return !o.has(o.app()) })
	require.True(t, o.has(all()[0]))
	require.False(t, o.has(all()[2]))
	require.False(t, o.has(all()[3]))
}

func TestObjectsThatWereThereAreFound(t *testing.T) {
	t.Parallel()
	o := newOperator(t, &corev1.ConfigMap{})
	app := o.app()
	o.create(app)
	require.NoError(t, o.Client.Status().Patch(t.Context(), app, merge(`{"status": {"unknownToGo": "stays", "conditions": [
		{"type": "BackedUp", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}`)))
	earlier, retired, restored, foreign := configMap(o.named("earlier")), configMap(o.named("retired")), configMap(o.named("restored")), configMap(o.named("foreign"))
	earlier.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(app, webv1.GroupVersion.WithKind("App"))}
	retired.OwnerReferences = earlier.OwnerReferences
	restored.Annotations = map[string]string{"reconcilekit/child": "1;1;owned;App.web.example.com/" + o.namespace + "/shop;gone;test;;ConfigMap/" + o.namespace + "/restored"}
	for _, object := range []client.Object{earlier, retired, restored, foreign} {
		o.create(object)
	}
	o.deaf, o.desired = true, func(app *webv1.App) []children.Child {
		desired := []children.Child{{Desired: configMap(o.named("retired")), Disabled: true}}
		for _, name := range []string{"earlier", "restored", "foreign"} {
			desired = append(desired, children.Child{Desired: configMap(o.named(name))})
		}
		if app.Spec.Image == "unnamed" {
			desired = append(desired, children.Child{Desired: secret(o.named("shop"))})
		}
		return desired
	}
	o.start()
	require.Contains(t, o.await("NotOurs"), "ConfigMap foreign")
	require.False(t, o.has(retired))
	require.True(t, o.has(restored) && metav1.IsControlledBy(restored, app))
	require.True(t, o.has(earlier) && earlier.Annotations["reconcilekit/child"] != "")
	o.locked(func() {
		require.NotContains(t, o.requests, "POST /api/v1/namespaces/"+o.namespace+"/configmaps", "none is found by a creation that fails")
		require.Contains(t, strings.Join(o.log, "\n"), `"kind"="ConfigMap" "object"="`+o.namespace+`/retired" "reason"="Pruned"`)
	})

	t.Log("the Problem lasts through another spec, and its end wakes the owner")
	o.patch(app, `{"spec": {"image": "other"}}`)
	o.await("NotOurs")
	require.NoError(t, o.Client.Delete(t.Context(), foreign))
	o.await("Ready")
	o.patch(app, `{"spec": {"image": "unnamed"}}`)
	require.Contains(t, o.await("InvalidRequest"), "Secret is not among Options.Kinds")

	counts := map[string]int32{}
	cluster.Await(t, "the Events are there", func() bool {
		var events eventsv1.EventList
		require.NoError(t, o.Client.List(t.Context(), &events, client.InNamespace(o.namespace)))
		clear(counts)
		for _, event := range events.Items {
			counts[event.Reason] += ptr.Deref(event.Series, eventsv1.EventSeries{Count: 1}).Count
		}
		return len(counts) >= 6
	})
	require.Equal(t, map[string]int32{"Adopted": 1, "Updated": 1, "Pruned": 1, "NotOurs": 1, "Created": 1, "InvalidRequest": 1}, counts)

	stored := loose(webv1.GroupVersion.WithKind("App"), o.namespace, "shop")
	require.True(t, o.has(stored) && o.has(app))
	require.Equal(t, "stays", stored.Object["status"].(map[string]any)["unknownToGo"])
	require.Equal(t, "BackedUp", app.Status.Conditions[0].Type)
	require.Empty(t, app.Finalizers)
}

// playKubelet makes the pods run, with the resources of their specs.
func (o *operator) playKubelet() (pods []corev1.Pod) {
	var list corev1.PodList
	require.NoError(o.t, o.Client.List(o.t.Context(), &list, client.InNamespace(o.namespace)))
	for _, pod := range list.Items {
		c := pod.Spec.Containers[0]
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && equality.Semantic.DeepEqual(statuses[0].Resources, &c.Resources) {
			continue
		}
		pod.Status.Phase, pod.Status.ObservedGeneration = corev1.PodRunning, pod.Generation
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
		}}
		_ = o.Client.Status().Update(o.t.Context(), &pod) // after a conflict comes another round
	}
	return list.Items
}

func TestAKeptSet(t *testing.T) {
	t.Parallel()
	o := newOperator(t, &appsv1.StatefulSet{})
	if strings.HasPrefix(o.Version(t), "v1.32.") || strings.HasPrefix(o.Version(t), "v1.33.") {
		t.Skip("a memory limit is lowered in place from 1.34")
	}
	o.rules = append(o.rules, documented(t, "statefulset")...)
	pod, claim := &corev1.Pod{ObjectMeta: o.named("db-0")}, &corev1.PersistentVolumeClaim{ObjectMeta: o.named("raft-log-db-7"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	o.create(claim)
	var seen sync.Map
	o.deaf, o.desired = true, func(app *webv1.App) []children.Child {
		for _, object := range []client.Object{&corev1.Pod{ObjectMeta: o.named("db-0")}, &corev1.PersistentVolumeClaim{ObjectMeta: o.named("raft-log-db-7")}} {
			if o.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object) == nil {
				seen.Store(object.GetAnnotations()["touched"], true)
			}
		}
		set := &appsv1.StatefulSet{ObjectMeta: o.named("db"), Spec: appsv1.StatefulSetSpec{Replicas: ptr.To[int32](2)}}
		set.Spec.Selector, set.Spec.Template = template("db")
		set.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1.5Gi")}
		set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("0.5Gi")}
		if app.Spec.Image == "smaller" {
			set.Spec.Template.Spec.Containers[0].Resources.Limits[corev1.ResourceMemory] = resource.MustParse("1Gi")
		}
		return []children.Child{{Desired: set, Keeper: statefulset.Keeper(statefulset.Request{}, nil)}}
	}
	settle := func(limit string) (pods []corev1.Pod) {
		cluster.Await(t, "the pods have "+limit, func() bool {
			pods = o.playKubelet()
			return len(pods) == 2 && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
				return len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].Resources.Limits.Memory().String() != limit
			})
		})
		o.await("Ready")
		return pods
	}
	o.start()
	before := settle("1536Mi")
	for _, object := range []client.Object{pod, claim} {
		o.patch(object, `{"metadata": {"annotations": {"touched": "`+object.GetName()+`"}}}`)
		cluster.Await(t, object.GetName()+" has woken the owner", func() bool { _, has := seen.Load(object.GetName()); return has })
	}

	t.Log("only a Keeper that knows the server's version lowers a limit in place")
	o.patch(o.app(), `{"spec": {"image": "smaller"}}`)
	for i, after := range settle("1Gi") {
		require.Equal(t, before[i].UID, after.UID)
	}
	require.NoError(t, o.Client.Delete(t.Context(), o.app()))
	cluster.Await(t, "the finalizer has gone", func() bool { return !o.has(o.app()) })
}

func TestAnExternalSecretWakesTheOwner(t *testing.T) {
	together(t, map[string]bool{"its kind is named": true, "only its metadata is cached": false}, func(t *testing.T, named bool) {
		o := newOperator(t, &appsv1.Deployment{}, &corev1.Secret{})
		if !named {
			o.kinds = o.kinds[:1]
		}
		certificate, live := secret(o.named("certificate")), deployment(o.named("shop"))
		o.create(certificate)
		o.deaf, o.desired = true, func(*webv1.App) []children.Child {
			return []children.Child{{Desired: deployment(o.named("shop")), RollOnConfigChange: true, External: []children.Config{children.Secret("certificate")}}}
		}
		o.start()
		o.await("Ready")
		require.True(t, o.has(live))
		before := live.Spec.Template.DeepCopy()
		o.patch(certificate, `{"stringData": {"a": "rotated"}}`)
		cluster.Await(t, "the pods roll", func() bool { return o.has(live) && !equality.Semantic.DeepEqual(before, &live.Spec.Template) })
		require.Equal(t, named, o.caches(&corev1.Secret{}))
	})
}

func TestAChildIsMadeOnceItsCRDAppears(t *testing.T) {
	together(t, map[string]string{"with the owner's namespace": "Namespaced", "with a finalizer": "Cluster"}, func(t *testing.T, scope string) {
		gvk := schema.GroupVersionKind{Group: cluster.Shared(t).Namespace(t) + ".example.com", Version: "v1", Kind: "Monitor"}
		o := newOperator(t, loose(gvk, "", ""), &corev1.ConfigMap{})
		o.desired = func(app *webv1.App) []children.Child {
			return []children.Child{{Desired: loose(gvk, "", "shop"), Disabled: app.Spec.Image == ""}, {Desired: configMap(o.named("shop" + app.Spec.Image))}}
		}
		o.start()
		o.await("Ready")
		o.patch(o.app(), `{"spec": {"image": "-monitored"}}`)
		require.Contains(t, o.await("Refused"), "Monitor shop")
		require.True(t, o.has(configMap(o.named("shop-monitored"))))

		installCRD(t, o.Cluster, gvk, scope)
		o.await("Ready")
		monitor, app := loose(gvk, o.namespace, "shop"), o.app()
		require.True(t, o.has(monitor) && o.has(app))
		require.Equal(t, scope == "Namespaced", metav1.IsControlledBy(monitor, app))
		require.Equal(t, scope == "Cluster", len(app.Finalizers) > 0)

		o.patch(app, `{"spec": {"image": ""}}`)
		cluster.Await(t, "it is pruned", func() bool { return !o.has(monitor) })
	})
}

func TestAMissingPermissionIsReportedWithItsRule(t *testing.T) {
	type row struct {
		verbs           []string
		inNamespaceOnly bool
		says            string
	}
	together(t, map[string]row{
		"the informer would never sync":       {verbs: []string{"list", "watch"}, says: "list;watch"},
		"it would sync, and then fall behind": {verbs: []string{"watch"}, says: "list;watch"},
		"the cache is wider than the role":    {verbs: []string{"list", "watch"}, inNamespaceOnly: true, says: "list;watch"},
		"a write":                             {verbs: []string{"create"}, says: "create"},
	}, func(t *testing.T, row row) {
		o := newOperator(t, &corev1.Secret{}, &corev1.ConfigMap{})
		rule := o.withhold("secrets", row.verbs...)
		if row.inNamespaceOnly {
			o.options.Cache.DefaultNamespaces = nil
			o.grant(o.namespace, rule)
		}
		o.desired = func(*webv1.App) []children.Child {
			return []children.Child{{Desired: secret(o.named("shop"))}, {Desired: configMap(o.named("shop"))}}
		}
		o.start()
		require.Contains(t, o.await("MissingPermission"), `+kubebuilder:rbac:groups="",resources=secrets,verbs=`+row.says)
		require.True(t, o.has(configMap(o.named("shop"))))
		if !row.inNamespaceOnly {
			require.True(t, o.manager.GetCache().WaitForCacheSync(t.Context()), "nothing holds up a controller that starts later")
		}
		o.grant("", rule)
		o.await("Ready")
	})
}

func TestALimitedCache(t *testing.T) {
	uncached := func(o *operator) {
		o.options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}
	}
	labelled := func(value string) func(*operator) {
		return func(o *operator) {
			o.options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Label: labels.SelectorFromSet(labels.Set{"kept": value})}}
		}
	}
	type row struct {
		limit func(*operator)
		// watched says that a change wakes the owner, and that a child which is left out is pruned.
		watched, cachesSecrets, readsNothing bool
	}
	together(t, map[string]row{
		"all namespaces":            {func(o *operator) { o.options.Cache.DefaultNamespaces = nil }, true, true, true},
		"a label that it has":       {labelled("yes"), true, true, true},
		"a label that it lacks":     {labelled("no"), false, false, false},
		"unstructured":              {func(o *operator) { o.kinds[0] = loose(corev1.SchemeGroupVersion.WithKind("Secret"), "", "") }, true, false, true},
		"Secrets are not cached":    {uncached, true, false, false},
		"nor may they be listed":    {func(o *operator) { uncached(o); o.withhold("secrets", "list", "watch") }, false, false, false},
		"informers are not implied": {func(o *operator) { o.options.Cache.ReaderFailOnMissingInformer = true }, true, true, true},
	}, func(t *testing.T, row row) {
		o := newOperator(t, &corev1.Secret{})
		row.limit(o)
		o.deaf, o.desired = row.watched, func(app *webv1.App) []children.Child {
			if app.Spec.Image == "none" {
				return nil
			}
			desired := secret(o.named("shop"))
			desired.Labels = map[string]string{"kept": "yes"}
			return []children.Child{{Desired: desired}}
		}
		o.start()
		o.await("Ready")
		live := secret(o.named("shop"))
		o.patch(live, `{"stringData": {"a": "changed"}}`)
		if !row.watched {
			o.patch(o.app(), `{"spec": {"image": "other"}}`) // in place of a minute's wait
		}
		cluster.Await(t, "the value is put back", func() bool { return o.has(live) && string(live.Data["a"]) == "hunter2" })
		o.await("Ready")
		require.Equal(t, row.cachesSecrets, o.caches(&corev1.Secret{}))

		cluster.Await(t, "a settled pass costs no more than it has to", func() bool {
			var before, after []string
			o.locked(func() { before = o.requests })
			app := o.app()
			require.True(t, o.has(app))
			result, err := o.kit.Keep(t.Context(), app, o.desired(app)...)
			require.NoError(t, err)
			o.locked(func() {
				after = slices.DeleteFunc(slices.Clone(o.requests[len(before):]), func(r string) bool { return strings.Contains(r, "/events") })
			})
			reads := []string{"GET /api/v1/namespaces/" + o.namespace + "/secrets/shop"}
			return row.watched == (result.RequeueAfter == 0) && (row.readsNothing && len(after) == 0 || !row.readsNothing && slices.Equal(after, reads))
		})
		if row.watched {
			o.patch(o.app(), `{"spec": {"image": "none"}}`)
			cluster.Await(t, "it is pruned", func() bool { return !o.has(live) })
		}
	})
}
