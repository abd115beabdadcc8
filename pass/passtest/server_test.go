package passtest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func merge(object pass.Object, patch string) pass.Call {
	return pass.Call{Verb: pass.Patch, Object: object, PatchType: types.MergePatchType, Patch: []byte(patch)}
}

// resize is a patch of the pod one.
func resize(resources string) pass.Call {
	patch := `{"spec":{"containers":[{"name":"db","resources":` + resources + `}]}}`
	return pass.Call{Verb: pass.Patch, Object: pod("one"), Subresource: "resize", PatchType: types.StrategicMergePatchType, Patch: []byte(patch)}
}

func with[T any](value T, change func(T)) T {
	change(value)
	return value
}

func quota(name string, hard corev1.ResourceName, amount string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: shop.Named(name), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{hard: resource.MustParse(amount)}}}
}

func gadget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": map[string]any{"namespace": shop.Namespace, "name": "gadget"},
	}}
}

func TestRefusals(t *testing.T) {
	const invalid, conflict, forbidden = metav1.StatusReasonInvalid, metav1.StatusReasonConflict, metav1.StatusReasonForbidden
	imageless := func() *corev1.Pod { return with(pod("one"), func(p *corev1.Pod) { p.Spec.Containers[0].Image = "" }) }
	nodePort := func(name string) *corev1.Service {
		return with(shop.Service(name), func(s *corev1.Service) { s.Spec.Type, s.Spec.Ports[0].NodePort = "NodePort", 30080 })
	}
	for _, tt := range []struct {
		name        string
		given       []pass.Object
		call        pass.Call
		reason      metav1.StatusReason
		field, says string
	}{
		{"a missing object", nil, pass.Call{Verb: pass.Get, Object: pod("two")}, metav1.StatusReasonNotFound, "", `pods "two" not found`},
		{"a dry run sees the name", nil, pass.Call{Verb: pass.TryCreate, Object: pod("one")}, metav1.StatusReasonAlreadyExists, "", ""},
		{"the quota comes before the name", []pass.Object{quota("q", "pods", "1")}, pass.Call{Verb: pass.TryCreate, Object: pod("one")},
			forbidden, "", "exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1"},
		{"validation comes before the quota", []pass.Object{quota("q", "pods", "1")}, pass.Call{Verb: pass.Create, Object: imageless()},
			invalid, "spec.containers[0].image", ""},
		{"admission comes before validation", nil,
			pass.Call{Verb: pass.Create, Object: with(imageless(), func(p *corev1.Pod) { p.Spec.PriorityClassName = "high" })}, forbidden, "", "no PriorityClass"},
		{"only the first full quota is named", []pass.Object{quota("a", "pods", "1"), quota("b", "requests.cpu", "1")},
			pass.Call{Verb: pass.Create, Object: pod("two")}, forbidden, "", "exceeded quota: a,"},
		{"a quota wants what it limits stated", []pass.Object{quota("q", "limits.cpu", "9")}, pass.Call{Verb: pass.Create, Object: pod("two")},
			forbidden, "", "must specify limits.cpu for: db"},
		{"a resize is charged", []pass.Object{quota("q", "requests.cpu", "2")}, resize(`{"requests":{"cpu":"3"}}`), forbidden, "", "requested: requests.cpu=2"},
		{"a node port is taken", []pass.Object{nodePort("a")}, pass.Call{Verb: pass.Create, Object: nodePort("a")}, invalid, "spec.ports[0].nodePort", "already allocated"},
		{"a dry run sees a taken node port before the name", []pass.Object{nodePort("a")}, pass.Call{Verb: pass.TryCreate, Object: nodePort("a")}, invalid, "spec.ports[0].nodePort", "already allocated"},
		{"a set's pods are checked with it", nil,
			pass.Call{Verb: pass.Create, Object: with(shop.StatefulSet(), func(s *appsv1.StatefulSet) { shop.SetImage(&s.Spec.Template, "") })},
			invalid, "spec.template.spec.containers[0].image", ""},
		{"a bad name", nil, pass.Call{Verb: pass.Create, Object: shop.Service("a.b")}, invalid, "metadata.name", ""},

		{"an Update of an old version", nil, pass.Call{Verb: pass.Update, Object: with(pod("one"), func(p *corev1.Pod) { p.ResourceVersion = "999" })}, conflict, "", ""},
		{"an Update of another object", nil, pass.Call{Verb: pass.Update, Object: with(pod("one"), func(p *corev1.Pod) { p.UID = "x" })}, conflict, "", "UID in precondition"},
		{"an Update of a custom resource needs a version", nil, pass.Call{Verb: pass.Update, Object: shop.NewApp()}, invalid, "metadata.resourceVersion", ""},
		{"a patch of an old version", nil, merge(pod("one"), `{"metadata":{"resourceVersion":"999"}}`), conflict, "", ""},
		{"a patch of another object reads as a change of its UID", nil, merge(pod("one"), `{"metadata":{"uid":"x"}}`), invalid, "metadata.uid", ""},
		{"a JSON patch whose test fails", nil,
			pass.Call{Verb: pass.Patch, Object: pod("one"), PatchType: types.JSONPatchType, Patch: []byte(`[{"op":"test","path":"/metadata/uid","value":"x"}]`)}, invalid, "", ""},
		{"a custom resource has no strategic patch", nil,
			pass.Call{Verb: pass.Patch, Object: shop.NewApp(), PatchType: types.StrategicMergePatchType, Patch: []byte(`{}`)}, metav1.StatusReasonUnsupportedMediaType, "", ""},
		{"a patch that is no JSON", nil, merge(pod("one"), `{`), metav1.StatusReasonBadRequest, "", ""},
		{"a deletion of another object", nil, pass.Call{Verb: pass.Delete, Object: pod("one"), Preconditions: *metav1.NewUIDPreconditions("x")}, conflict, "", ""},
		{"a deletion of an old version", nil, pass.Call{Verb: pass.Orphan, Object: pod("one"), Preconditions: metav1.Preconditions{ResourceVersion: ptr.To("999")}}, conflict, "", ""},

		{"a set's claim templates", []pass.Object{shop.StatefulSet()}, merge(shop.StatefulSet(), `{"spec":{"volumeClaimTemplates":null}}`), invalid, "spec", "are forbidden"},
		{"a Deployment's selector", []pass.Object{shop.Deployment()},
			merge(shop.Deployment(), `{"spec":{"selector":{"matchLabels":{"a":"b"}},"template":{"metadata":{"labels":{"a":"b"}}}}}`), invalid, "spec.selector", "immutable"},
		{"a Job's template", []pass.Object{shop.Job()}, merge(shop.Job(), `{"spec":{"template":{"spec":{"hostname":"a"}}}}`), invalid, "spec.template", "immutable"},
		{"a Service's address", []pass.Object{shop.Service("a")}, merge(shop.Service("a"), `{"spec":{"clusterIP":"None"}}`), invalid, "spec.clusterIPs[0]", ""},
		{"a Secret's type", []pass.Object{shop.Secret("x")}, merge(shop.Secret(""), `{"type":"example.com/other"}`), invalid, "type", "immutable"},
		{"a sealed ConfigMap", []pass.Object{with(shop.Config("a"), func(c *corev1.ConfigMap) { c.Immutable = ptr.To(true) })},
			merge(shop.Config(""), `{"data":{"mode":"b"}}`), invalid, "data", "immutable"},
		{"a claim that is not bound", []pass.Object{claim("data")}, merge(claim("data"), `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`), invalid, "spec", ""},
		{"a pod's resources, without resize", nil, *with(ptr.To(resize(`{"requests":{"cpu":"3"}}`)), func(c *pass.Call) { c.Subresource = "" }),
			invalid, "spec", "pod updates may not change fields other than"},
		{"a resize to another class", nil, resize(`{"limits":{"cpu":"1","memory":"1Gi"}}`), invalid, "spec", "QOS Class may not change"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := newCluster(t, append(tt.given, pod("one"))...)
			before := c.Live()
			err := c.Send(tt.call)
			require.Equal(t, tt.reason, apierrors.ReasonForError(err), "%v", err)
			require.ErrorContains(t, err, tt.says)
			if tt.field != "" {
				var status *apierrors.StatusError
				require.ErrorAs(t, err, &status)
				require.Equal(t, tt.field, status.Status().Details.Causes[0].Field)
			}
			require.Equal(t, before, c.Live())
		})
	}
}

func TestWhatIsNotModelledIsRefusedAsSuch(t *testing.T) {
	for name, call := range map[string]pass.Call{
		"server-side apply": {Verb: pass.Patch, Object: shop.Deployment(), PatchType: types.ApplyPatchType, Patch: []byte(`{}`)},
		"scale":             {Verb: pass.Update, Object: shop.Deployment(), Subresource: "scale"},
		"a LimitRange":      {Verb: pass.Create, Object: &corev1.LimitRange{ObjectMeta: shop.Named("limits")}},
		"another version":   {Verb: pass.Get, Object: with(gadget(), func(g *unstructured.Unstructured) { g.SetAPIVersion("example.com/v2") })},
	} {
		t.Run(name, func(t *testing.T) {
			err := newCluster(t, shop.Deployment(), gadget()).Send(call)
			require.ErrorIs(t, err, errors.ErrUnsupported)
			require.ErrorContains(t, err, "passtest does not model")
		})
	}
}

func TestBadCallsAreErrors(t *testing.T) {
	for says, call := range map[string]pass.Call{
		"unknown verb":      {Object: pod("one")},
		"is nil":            {Verb: pass.Get, Object: (*corev1.Pod)(nil)},
		"no apiVersion":     {Verb: pass.Create, Object: &unstructured.Unstructured{}},
		"needs a namespace": {Verb: pass.Create, Object: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}},
		"only the metadata": {Verb: pass.Update, Object: &metav1.PartialObjectMetadata{}},
		"may not be empty":  {Verb: pass.Delete, Object: pod("")},
	} {
		t.Run(says, func(t *testing.T) { require.ErrorContains(t, newCluster(t).Send(call), says) })
	}
}

func TestADryRunAnswersWithTheAdmittedObjectAndStoresNothing(t *testing.T) {
	c := newCluster(t, quota("q", "count/deployments.apps", "1"))
	c.Hook(func(r passtest.Request) error {
		require.True(t, r.DryRun())
		require.Equal(t, passtest.Operator, r.User)
		spec := &r.Object.(*appsv1.Deployment).Spec.Template.Spec
		spec.Containers = append(spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})
		return nil
	})
	before, web := c.Live(), shop.Deployment()
	require.NoError(t, c.Send(pass.Call{Verb: pass.TryCreate, Object: web}))
	require.Equal(t, corev1.PullAlways, web.Spec.Template.Spec.Containers[1].ImagePullPolicy)
	require.Equal(t, before, c.Live())
}

func TestAFailedCreateUsesQuotaUntilTheRecount(t *testing.T) {
	c := newCluster(t, claim("data"), quota("q", "requests.storage", "2Gi"))
	require.True(t, apierrors.IsAlreadyExists(c.Send(pass.Call{Verb: pass.Create, Object: claim("data")})))
	rest(t, c)
	require.ErrorContains(t, c.Send(pass.Call{Verb: pass.Create, Object: claim("more")}), "exceeded quota")
	c.Advance(5 * time.Minute)
	rest(t, c)
	require.NoError(t, c.Send(pass.Call{Verb: pass.Create, Object: claim("more")}))
}

func TestAScopedQuotaCountsOnlyItsPods(t *testing.T) {
	none := quota("q", "pods", "0")
	none.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{
		{ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn, Values: []string{"system-node-critical"}},
	}}
	c := newCluster(t)
	c.Create(none)
	require.NoError(t, c.Send(pass.Call{Verb: pass.Create, Object: pod("one")}))
	critical := with(pod("two"), func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-node-critical" })
	require.ErrorContains(t, c.Send(pass.Call{Verb: pass.Create, Object: critical}), "exceeded quota")
}

func TestGenerations(t *testing.T) {
	for _, tt := range []struct {
		name   string
		object pass.Object
		patch  string
		want   int64
	}{
		{"a spec counts", shop.StatefulSet(), `{"spec":{"replicas":1}}`, 2},
		{"a default that is put back does not", shop.StatefulSet(), `{"spec":{"revisionHistoryLimit":null}}`, 1},
		{"an annotation does not", shop.StatefulSet(), `{"metadata":{"annotations":{"a":"b"}}}`, 1},
		{"but a Deployment's does", shop.Deployment(), `{"metadata":{"annotations":{"a":"b"}}}`, 2},
		{"a ConfigMap has none", shop.Config("a"), `{"data":{"mode":"b"}}`, 0},
		{"all of a custom resource counts", gadget(), `{"size":1}`, 2},
		{"but for its status", gadget(), `{"status":{"size":1}}`, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			require.NoError(t, newCluster(t, tt.object).Send(merge(tt.object, tt.patch)))
			require.Equal(t, tt.want, tt.object.GetGeneration())
		})
	}
}

func TestAWriteThatChangesNothingKeepsTheVersion(t *testing.T) {
	c := newCluster(t, shop.Service("web"))
	before, again := stored(t, c, shop.Service("web")), shop.Service("web")
	require.NoError(t, c.Send(pass.Call{Verb: pass.Update, Object: again}))
	require.Equal(t, before, again)
}

func TestAnOwnersStatusAndFinalizers(t *testing.T) {
	for name, owner := range map[string]pass.Object{"typed": shop.NewApp(), "unstructured": gadget()} {
		t.Run(name, func(t *testing.T) {
			c := passtest.New(t, shop.Scheme, owner)
			holds := func(path ...string) bool {
				content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored(t, c, owner))
				require.NoError(t, err)
				_, found, _ := unstructured.NestedFieldNoCopy(content, path...)
				return found
			}
			both := `{"metadata":{"finalizers":["example.com/hold"]},"status":{"conditions":[{"type":"Ready"}]}}`
			call := merge(owner, both)
			call.Subresource = "status"
			require.NoError(t, c.Send(call))
			require.True(t, holds("status", "conditions"))
			require.False(t, holds("metadata", "finalizers"))

			require.NoError(t, c.Send(merge(owner, `{"metadata":{"finalizers":["example.com/hold"]},"status":null}`)))
			require.True(t, holds("status", "conditions"))
			c.Delete(owner, background)
			require.Equal(t, int64(2), stored(t, c, owner).GetGeneration())
			require.ErrorContains(t, c.Send(merge(owner, `{"metadata":{"finalizers":["example.com/new"]}}`)), "no new finalizers")

			owner.SetFinalizers(nil)
			require.NoError(t, c.Send(pass.Call{Verb: pass.Update, Object: owner}))
			require.False(t, c.Get(owner))
		})
	}
}

func TestAnAnswerTakesTheFormOfTheRequest(t *testing.T) {
	c := newCluster(t, shop.Secret("first"))
	partial := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: shop.Named("credentials")}
	require.NotEmpty(t, stored(t, c, partial).UID)
	loose := &unstructured.Unstructured{}
	loose.SetGroupVersionKind(partial.GroupVersionKind())
	loose.SetNamespace(partial.Namespace)
	loose.SetName(partial.Name)
	require.Equal(t, map[string]any{"password": "Zmlyc3Q="}, stored(t, c, loose).Object["data"])
}

func TestTheClusterSharesNoMemoryWithATest(t *testing.T) {
	given, sent := shop.Config("a"), shop.Job()
	c := newCluster(t, given)
	require.Equal(t, shop.Config("a"), given)
	require.NoError(t, c.Send(pass.Call{Verb: pass.Create, Object: sent}))
	before := c.Live()

	given.Data["mode"], sent.Labels["app"] = "b", "b"
	for _, object := range c.Live() {
		object.(pass.Object).SetName("b")
	}
	passtest.List[*batchv1.Job](c)[0].Labels["app"] = "b"
	c.TakeCalls()[0].Object.GetLabels()["app"] = "b"
	require.Equal(t, before, c.Live())
	require.Equal(t, "migrate", stored(t, c, shop.Job()).Labels["app"])
}

func TestEviction(t *testing.T) {
	minimum := func(n int32) policyv1.PodDisruptionBudgetSpec {
		return policyv1.PodDisruptionBudgetSpec{MinAvailable: ptr.To(intstr.FromInt32(n))}
	}
	for _, tt := range []struct {
		name, unready, refusal string
		spec                   policyv1.PodDisruptionBudgetSpec
	}{
		{name: "one pod to spare", spec: minimum(2)},
		{name: "none to spare", spec: minimum(3), refusal: "The disruption budget budget needs 3 healthy pods and has 3 currently"},
		{name: "another pod has used the budget", unready: "db-0", spec: policyv1.PodDisruptionBudgetSpec{MaxUnavailable: ptr.To(intstr.FromString("30%"))},
			refusal: "The disruption budget budget needs 2 healthy pods and has 2 currently"},
		{name: "an unready pod goes while the budget is met", unready: "db-2", spec: minimum(2)},
		{name: "and stays while it is not", unready: "db-2", spec: minimum(3), refusal: "The disruption budget budget needs 3 healthy pods and has 2 currently"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.spec.Selector = shop.StatefulSet().Spec.Selector
			c := newCluster(t, shop.StatefulSet(), &policyv1.PodDisruptionBudget{ObjectMeta: shop.Named("budget"), Spec: tt.spec})
			rest(t, c)
			c.Inject(passtest.Unready, tt.unready)
			rest(t, c)
			for _, verb := range []pass.Verb{pass.TryEvict, pass.Evict} {
				err := c.Send(pass.Call{Verb: verb, Object: pod("db-2")})
				cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
				require.Equal(t, tt.refusal, cause.Message)
				require.Equal(t, tt.refusal != "", apierrors.IsTooManyRequests(err))
				require.Equal(t, verb == pass.Evict && err == nil, stored(t, c, pod("db-2")).DeletionTimestamp != nil)
			}
		})
	}
}
