package rollout_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// lagging is an operator made of revision, resize and rollout, whose caches of pods and revisions lag apart.
type lagging struct {
	t                          *testing.T
	pods, cachedPods           []corev1.Pod
	revisions, cachedRevisions []appsv1.ControllerRevision
	cpu, current               string
	pending                    rollout.Pending
	now                        time.Time

	asksServer bool
	lost       func(history revision.Result, id string) bool
	deleted    bool
}

func (l *lagging) get(name string) (*appsv1.ControllerRevision, error) {
	if i := slices.IndexFunc(l.revisions, func(r appsv1.ControllerRevision) bool { return r.Name == name }); i >= 0 {
		return l.revisions[i].DeepCopy(), nil
	}
	return nil, apierrors.NewNotFound(appsv1.Resource("controllerrevisions"), name)
}

// sync stores the template, unless the server has it already.
func (l *lagging) sync() revision.Result {
	h := revision.History{
		Owner: &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "1"}, OwnerKind: appsv1.SchemeGroupVersion.WithKind("Database"),
		Template: templateWithCPU(l.cpu), Revisions: l.cachedRevisions, Pods: l.cachedPods, Current: l.current,
	}
	get := l.get
	if !l.asksServer {
		get = nil
	}
	history, err := revision.SyncWith(h, get)
	require.NoError(l.t, err)
	for _, step := range history.Steps {
		if _, err := l.get(step.Revision.Name); err != nil && step.Action == revision.Create {
			l.revisions = append(l.revisions, *step.Revision)
		}
	}
	l.current = history.Current
	return history
}

func (l *lagging) reconcile() (complete bool) {
	history := l.sync()
	l.now = l.now.Add(time.Second)
	r := rollout.Request{Name: "db", Replicas: ptr.To[int32](2), Current: history.Current, Update: history.Update, Pending: l.pending, Now: l.now}
	templates, resizes := history.PodTemplates(), map[string]resize.Request{}
	for i := range l.cachedPods {
		member, err := rollout.FromPod(&l.cachedPods[i], "")
		require.NoError(l.t, err)
		resizes[member.Name] = resize.Request{
			Pod: &l.cachedPods[i], From: templates[member.Revision], FromLost: l.lost(history, member.Revision),
			To: templates[history.Update], Revision: history.Update, Now: l.now,
		}
		switch finding, err := resize.Next(resizes[member.Name]); {
		case err != nil || finding.Action == resize.Blocked:
			member.Method = rollout.Blocked
		case finding.Action == resize.NeedsRecreate:
			member.Method = rollout.Recreate
		default:
			member.Method = rollout.InPlace
		}
		r.Members = append(r.Members, member)
	}
	plan, err := rollout.Next(r)
	require.NoError(l.t, err)
	l.pending = plan.Pending
	for _, step := range plan.Steps {
		if step.Action == rollout.Delete {
			l.deleted = true
			continue
		}
		l.resize(&l.pods[step.Ordinal], resizes[step.Name])
	}
	return plan.Status.Complete
}

func (l *lagging) resize(stored *corev1.Pod, r resize.Request) {
	seen := r.Pod.ResourceVersion
	_, err := resize.Run(r, func(step resize.Step) (*corev1.Pod, error) {
		if seen != stored.ResourceVersion {
			return nil, apierrors.NewConflict(corev1.Resource("pods"), stored.Name, nil)
		}
		patched, err := patchPod(stored, step)
		require.NoError(l.t, err)
		l.store(stored, patched)
		seen = stored.ResourceVersion
		return patched, nil
	})
	require.NoError(l.t, err)
}

func (l *lagging) store(stored, changed *corev1.Pod) {
	version, _ := strconv.Atoi(stored.ResourceVersion)
	changed.ResourceVersion = strconv.Itoa(version + 1)
	*stored = *changed
}

func (l *lagging) kubelet() {
	for i := range l.pods {
		pod := l.pods[i].DeepCopy()
		if want, status := &pod.Spec.Containers[0].Resources, &pod.Status.ContainerStatuses[0]; !status.Resources.Requests.Cpu().Equal(*want.Requests.Cpu()) {
			status.Resources = want.DeepCopy()
			l.store(&l.pods[i], pod)
		}
	}
}

// run edits the CPU at random while each cache catches up at its own pace, and then lets the set settle.
func (l *lagging) run(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	l.cpu, l.now = "1", time.Unix(1e9, 0)
	first := l.sync()
	for _, name := range []string{"db-0", "db-1"} {
		pod := runningPod(name, templateWithCPU("1"))
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = first.Update
		l.pods = append(l.pods, *pod)
	}
	l.cachedPods, l.cachedRevisions = slices.Clone(l.pods), slices.Clone(l.revisions)
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	for range 16 {
		if oneIn(3) {
			l.cpu = strconv.Itoa(1 + random.IntN(3))
		}
		if oneIn(8) {
			l.cachedRevisions = slices.Clone(l.revisions)
		}
		if !oneIn(3) {
			l.kubelet()
		}
		if !oneIn(3) {
			l.cachedPods = slices.Clone(l.pods)
		}
		l.reconcile()
	}
	for round := 0; !l.deleted; round++ {
		require.Less(l.t, round, 200, "seed %d never settles", seed)
		l.kubelet()
		l.cachedPods, l.cachedRevisions = slices.Clone(l.pods), slices.Clone(l.revisions)
		if l.reconcile() {
			for _, pod := range l.pods {
				require.Equal(l.t, l.cpu, pod.Spec.Containers[0].Resources.Requests.Cpu().String())
				require.NotContains(l.t, pod.Annotations, marker.Annotation)
			}
			return
		}
	}
}

func TestNoChangeOfResourcesDeletesAPodWhileCachesLagApart(t *testing.T) {
	seeds := uint64(300)
	if testing.Short() {
		seeds = 50
	}
	for _, tc := range []struct {
		name    string
		wiring  lagging
		deletes bool
	}{
		{"the server is asked", lagging{asksServer: true, lost: revision.Result.Lost}, false},
		{"with Sync the pod waits for the cache", lagging{lost: revision.Result.Lost}, false},
		{"to take the cache's word does delete, so the runs reach that state", lagging{
			lost: func(history revision.Result, id string) bool { return slices.Contains(history.Unreadable, id) },
		}, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			deletions := 0
			for seed := range seeds {
				l := tc.wiring
				l.t = t
				if l.run(seed); l.deleted {
					deletions++
				}
			}
			t.Logf("%d of %d runs delete a pod", deletions, seeds)
			assert.Equal(t, tc.deletes, deletions > 0)
		})
	}
}
