// Package statefulset_test runs pass/statefulset against a real API server, StatefulSet controller and garbage
// collector. Every pass runs under exactly the RBAC rules in the package's doc comment.
package statefulset_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/resize"
)

// site is a namespace, a storage class that can expand, and an operator's account.
type site struct {
	*cluster.Cluster
	namespace string
	operator  client.Client
	features  resize.Features
	sets      atomic.Int32
}

var rbacMarker = regexp.MustCompile(`\+kubebuilder:rbac:groups="?([^,"]*)"?,resources=([^,]+),verbs=(\S+)`)

func newSite(t *testing.T, c *cluster.Cluster) *site {
	t.Helper()
	s := &site{Cluster: c, namespace: c.Namespace(t)}
	doc, err := os.ReadFile("../../../pass/statefulset/doc.go")
	require.NoError(t, err)
	named := metav1.ObjectMeta{Name: s.namespace}
	role := &rbacv1.ClusterRole{ObjectMeta: named}
	for _, m := range rbacMarker.FindAllStringSubmatch(string(doc), -1) {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{m[1]}, Resources: []string{m[2]}, Verbs: strings.Split(m[3], ";")})
	}
	// The doc comment gives these two in words. The owners here are ConfigMaps.
	role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps/finalizers"}, Verbs: []string{"update"}})
	s.createGlobal(t, role)
	s.createGlobal(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: s.namespace}},
	})
	s.createGlobal(t, &storagev1.StorageClass{ObjectMeta: named, Provisioner: "example.com/none", AllowVolumeExpansion: ptr.To(true)})
	s.createGlobal(t, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: s.namespace + "-fixed"}, Provisioner: "example.com/none"})

	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = s.namespace
	s.operator, err = client.New(config, client.Options{})
	require.NoError(t, err)
	cluster.Await(t, "the role holds", func() bool { return s.operator.List(t.Context(), &storagev1.StorageClassList{}) == nil })
	s.features, err = resize.FeaturesOf(c.Version(t))
	require.NoError(t, err)
	return s
}

func (s *site) createGlobal(t *testing.T, object client.Object) {
	t.Helper()
	require.NoError(t, s.Client.Create(t.Context(), object))
	t.Cleanup(func() { require.NoError(t, client.IgnoreNotFound(s.Client.Delete(context.Background(), object))) })
}

// world is one owner, its StatefulSet and an operator that keeps it.
type world struct {
	*site
	t       *testing.T
	name    string
	owner   *corev1.ConfigMap
	desired *appsv1.StatefulSet
	request statefulset.Request // the operator's choices
	node    string              // of a real kubelet; without one it is simulated

	budget   int  // the most pods that may be unavailable after any write, if it is not 0
	noResize bool // the simulated resizer leaves volumes as they are

	// intercept may stand in for the server, and lag may change what the cache shows.
	intercept func(call pass.Call, send pass.Send) error
	lag       func(*statefulset.Request)

	run func(statefulset.Request, pass.Send) (statefulset.Result, error)

	calls  []string
	writes int
	last   statefulset.Result
}

// The selector is app. Everything of a world also has the label instance, which its cache selects by.
func (s *site) newWorld(t *testing.T, replicas int32) *world {
	t.Helper()
	name := fmt.Sprint("db", s.sets.Add(1))
	w := &world{site: s, t: t, name: name, owner: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}}
	w.request.Resize.Features, w.run = s.features, statefulset.Run
	require.NoError(t, s.Client.Create(t.Context(), w.owner))
	t.Cleanup(func() { require.NoError(t, client.IgnoreNotFound(s.Client.Delete(context.Background(), w.owner))) })
	w.desired = &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{"app": name, "instance": name}},
		Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, ServiceName: name, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name, "instance": name}},
				Spec: corev1.PodSpec{
					SchedulerName: "nobody", AutomountServiceAccountToken: ptr.To(false), TerminationGracePeriodSeconds: ptr.To[int64](1),
					Containers: []corev1.Container{{Name: "db", Image: cluster.Image("1"), VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}}},
				},
			},
			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete", WhenScaled: "Retain"},
		},
	}
	w.addClaimTemplate("data", s.namespace, "1Gi")
	w.setCPU("10m")
	return w
}

func (w *world) addClaimTemplate(name, class, size string) {
	w.desired.Spec.VolumeClaimTemplates = append(w.desired.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"instance": w.name}},
		Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: &class, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}},
	})
	w.setSize(len(w.desired.Spec.VolumeClaimTemplates)-1, size)
}

func (w *world) setSize(template int, size string) {
	w.desired.Spec.VolumeClaimTemplates[template].Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
}

func (w *world) container() *corev1.Container { return &w.desired.Spec.Template.Spec.Containers[0] }

func (w *world) setCPU(cpu string) {
	w.container().Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
}

func (w *world) setPartition(partition int32) {
	w.desired.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}
}

func (w *world) list(c client.Client, list client.ObjectList) {
	w.t.Helper()
	require.NoError(w.t, c.List(w.t.Context(), list, client.InNamespace(w.namespace), client.MatchingLabels{"instance": w.name}))
}

func (w *world) pods() []corev1.Pod {
	var list corev1.PodList
	w.list(w.Client, &list)
	return list.Items
}

func (w *world) claims() []corev1.PersistentVolumeClaim {
	var list corev1.PersistentVolumeClaimList
	w.list(w.Client, &list)
	return list.Items
}

// set returns the live set, or nil.
func (w *world) set() *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{}
	err := w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: w.namespace, Name: w.name}, set)
	require.NoError(w.t, client.IgnoreNotFound(err))
	if err != nil {
		return nil
	}
	return set
}

func (w *world) patchSet(patch string) {
	w.t.Helper()
	require.NoError(w.t, w.Client.Patch(w.t.Context(), w.desired.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

func (w *world) evict(ordinal int) {
	w.t.Helper()
	require.NoError(w.t, w.Client.Delete(w.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: fmt.Sprint(w.name, "-", ordinal)}}))
}

var errStopped = errors.New("the operator has stopped")

func isWrite(call pass.Call) bool { return call.Verb != pass.Get && call.Verb != pass.TryCreate }

// send is the operator's, and holds every write to the budget.
func (w *world) send(call pass.Call) error {
	through := func(call pass.Call) error {
		kind := call.Object.GetObjectKind().GroupVersionKind().Kind
		line := fmt.Sprint(call.Verb, " ", kind, " ", strings.Replace(call.Object.GetName(), w.name, "db", 1), " ", call.Subresource)
		require.False(w.t, kind == "PersistentVolumeClaim" && call.Verb == pass.Delete, "a claim is deleted")
		err := cluster.Send(w.t.Context(), w.operator)(call)
		if err == nil || !isWrite(call) {
			w.calls = append(w.calls, strings.TrimSpace(line))
		}
		if err == nil && isWrite(call) {
			w.writes++
			if w.budget > 0 && kind == "Pod" {
				require.LessOrEqual(w.t, w.unavailable(), w.budget, "after %s", line)
			}
		}
		return err
	}
	if w.intercept != nil {
		return w.intercept(call, through)
	}
	return through(call)
}

func (w *world) unavailable() int {
	n := int(ptr.Deref(w.desired.Spec.Replicas, 0))
	for _, pod := range w.pods() {
		if _, resizing := pod.Annotations["reconcilekit/resize"]; !resizing && pod.DeletionTimestamp == nil && isReady(&pod) {
			n--
		}
	}
	return n
}

// read returns a request as a cache that is up to date would fill it.
func (w *world) read() statefulset.Request {
	var (
		sets      appsv1.StatefulSetList
		pods      corev1.PodList
		claims    corev1.PersistentVolumeClaimList
		revisions appsv1.ControllerRevisionList
		classes   storagev1.StorageClassList
	)
	for _, list := range []client.ObjectList{&sets, &pods, &claims, &revisions} {
		w.list(w.operator, list)
	}
	require.NoError(w.t, w.operator.List(w.t.Context(), &classes))
	r := w.request
	r.Owner, r.Scheme, r.Manager, r.Desired, r.Now = w.owner, scheme.Scheme, "test", w.desired, time.Now()
	r.Pods, r.Claims, r.Revisions, r.Classes = pods.Items, claims.Items, revisions.Items, classes.Items
	if len(sets.Items) > 0 {
		r.Live = &sets.Items[0]
	}
	return r
}

func (w *world) reconcile() statefulset.Result {
	w.t.Helper()
	r := w.read()
	w.simulate(r.Pods, r.Claims)
	if w.lag != nil {
		w.lag(&r)
	}
	var err error
	if w.last, err = w.run(r, w.send); !errors.Is(err, errStopped) {
		require.NoError(w.t, err)
	}
	return w.last
}

// until reconciles until done holds.
func (w *world) until(what string, done func(statefulset.Result) bool) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("%s: last result %+v\nlast calls %q", w.name, w.last, w.calls[max(len(w.calls)-40, 0):])
		}
	}()
	cluster.Await(w.t, what, func() bool { return done(w.reconcile()) })
}

// rest reconciles until a pass with a fresh cache has this reason and sends nothing.
func (w *world) rest(reason string) {
	w.t.Helper()
	w.until("the set rests with reason "+reason, func(result statefulset.Result) bool {
		if result.Ready.Reason != reason {
			return false
		}
		sent, r := false, w.read()
		if r.Live == nil || r.Live.Status.ObservedGeneration < r.Live.Generation || slices.ContainsFunc(r.Pods, func(pod corev1.Pod) bool {
			return !metav1.IsControlledBy(&pod, r.Live)
		}) {
			return false
		}
		fresh, _ := w.run(r, func(pass.Call) error { sent = true; return errStopped })
		w.last = fresh
		return !sent && fresh.Ready.Reason == reason && fresh.AvailableReplicas == *r.Live.Spec.Replicas
	})
}

func (w *world) settle() { w.t.Helper(); w.rest(pass.ReasonReady) }

// start creates the set, and from then on allows one unavailable pod. It returns the UIDs.
func (w *world) start() map[string]types.UID {
	w.t.Helper()
	w.settle()
	w.calls, w.writes, w.budget = nil, 0, 1
	return w.uids()
}

// uids returns those of the pods and the claims, by name.
func (w *world) uids() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, pod := range w.pods() {
		uids[pod.Name] = pod.UID
	}
	for _, claim := range w.claims() {
		if claim.DeletionTimestamp == nil {
			uids[claim.Name] = claim.UID
		}
	}
	return uids
}

// each describes every pod, by ordinal.
func (w *world) each(describe func(*corev1.Container) string) (all []string) {
	for _, pod := range w.pods() {
		all = append(all, describe(&pod.Spec.Containers[0]))
	}
	return all
}

func (w *world) cpus() []string {
	return w.each(func(c *corev1.Container) string { return c.Resources.Requests.Cpu().String() })
}

// images gives "1" or "2" for each pod.
func (w *world) images() []string {
	return w.each(func(c *corev1.Container) string {
		return map[string]string{cluster.Image("1"): "1", cluster.Image("2"): "2"}[c.Image]
	})
}

func sizes(claims []corev1.PersistentVolumeClaim) (all []string) {
	for _, claim := range claims {
		all = append(all, claim.Spec.Resources.Requests.Storage().String())
	}
	return all
}

func (w *world) called(prefix string) (calls []string) {
	for _, call := range w.calls {
		if strings.HasPrefix(call, prefix) {
			calls = append(calls, call)
		}
	}
	return calls
}

// together runs scenarios six at a time. They mostly wait, so t.Parallel's limit of one for each core is too low.
func together(t *testing.T, scenarios map[string]func(*testing.T)) {
	var group sync.WaitGroup
	turns := make(chan struct{}, 6)
	for name, scenario := range scenarios {
		group.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			t.Run(name, scenario)
		})
	}
	group.Wait()
}
