package revision_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/revision"
)

type revisions = []appsv1.ControllerRevision

func pod(id string, change ...func(*corev1.Pod)) corev1.Pod {
	p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"controller-revision-hash": id}}}
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	for _, apply := range change {
		apply(&p)
	}
	return p
}

func marked(text string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Annotations = map[string]string{marker.Annotation: text} }
}

func resizing(t *testing.T, from, to string) func(*corev1.Pod) {
	text, err := marker.Marker{From: from, To: to, Began: time.Unix(1, 0)}.Encode()
	require.NoError(t, err)
	return marked(text)
}

func daemonSetHash(hash string) option {
	return func(r *appsv1.ControllerRevision) { r.Labels["controller-revision-hash"] = hash }
}

func TestSyncWrites(t *testing.T) {
	abc := revisions{stored("a", 1), stored("b", 2), stored("c", 3)}
	none := ptr.To[int32](0)
	var twelve revisions
	for i := range 12 {
		twelve = append(twelve, stored(fmt.Sprint("r", i), int64(i)))
	}
	for _, test := range []struct {
		why     string
		history revision.History
		update  string // empty for a new revision
		writes  []string
	}{
		{"the first revision is number 1", revision.History{Template: "a"}, "", []string{"Create #1"}},
		{"a settled history has no writes", revision.History{Template: "c", Revisions: abc}, "c", nil},
		{"a new template follows the newest", revision.History{Template: "d", Revisions: abc}, "", []string{"Create #4"}},
		{"a rollback renumbers", revision.History{Template: "a", Revisions: abc}, "a", []string{"Renumber a #4"}},
		{"a tie from a stale cache is broken", revision.History{Template: "b", Revisions: revisions{stored("a", 2), stored("b", 2)}}, "b", []string{"Renumber b #3"}},
		{"a negative number is not followed", revision.History{Template: "b", Revisions: revisions{stored("a", -5)}}, "", []string{"Create #1"}},
		{"the highest number can stay", revision.History{Template: "a", Revisions: revisions{stored("a", math.MaxInt64)}}, "a", nil},
		{"the later copy of a revision counts", revision.History{Template: "a", Revisions: append(slices.Clone(abc), stored("a", 4))}, "a", nil},
		{
			"of two that mean the same, the one in use wins",
			revision.History{Template: "a", Revisions: revisions{stored("a", 1), stored("twin", 2, holding(`"a"`))}, Members: ready("a")},
			"a", []string{"Renumber a #3"},
		},
		{"and otherwise the newer", revision.History{Template: "a", Revisions: revisions{stored("a", 1), stored("twin", 2, holding(`"a"`))}}, "twin", nil},

		{"another owner's revision is not reused or counted", revision.History{Template: "a", Revisions: revisions{stored("a", 9, foreign)}, Limit: none}, "", []string{"Create #1"}},
		{"nor does it outrank ours", revision.History{Template: "a", Revisions: revisions{stored("a", 1), stored("b", 9, foreign)}}, "a", nil},
		{
			"nor is one in another namespace",
			revision.History{Template: "a", Revisions: revisions{stored("a", 9, orphan, func(r *appsv1.ControllerRevision) { r.Namespace = "test" })}},
			"", []string{"Create #1"},
		},
		{"an orphan with our labels is adopted", revision.History{Template: "a", Revisions: revisions{stored("a", 1, orphan)}}, "a", []string{"Adopt a"}},
		{"one without them is not", revision.History{Template: "a", Revisions: revisions{stored("a", 1, orphan, unlabelled)}}, "", []string{"Create #1"}},
		{"no labels select nothing", revision.History{Template: "a", Labels: map[string]string{}, Revisions: revisions{stored("a", 1, orphan)}}, "", []string{"Create #1"}},
		{"an empty label is not a missing one", revision.History{Template: "a", Labels: map[string]string{"x": ""}, Revisions: revisions{stored("a", 1, orphan)}}, "", []string{"Create #1"}},
		{"a terminating orphan is not adopted", revision.History{Template: "b", Revisions: revisions{stored("a", 1, orphan, terminating), stored("b", 2)}}, "b", nil},
		{"an orphan is not deleted before it is ours", revision.History{Template: "b", Limit: none, Revisions: revisions{stored("a", 1, orphan), stored("b", 2)}}, "b", []string{"Adopt a"}},
		{"a DaemonSet's revision goes by its hash", revision.History{Template: "db-x7", Revisions: revisions{stored("db-x7", 1, daemonSetHash("x7"))}}, "x7", nil},
		{"but not by a label that it merely inherited", revision.History{Template: "db-x7", Revisions: revisions{stored("db-x7", 1, daemonSetHash("7"))}}, "db-x7", nil},

		{"ten unused revisions are kept", revision.History{Template: "r11", Revisions: twelve}, "r11", []string{"Delete r0"}},
		{"the oldest go first", revision.History{Template: "c", Revisions: abc, Limit: none}, "c", []string{"Delete a", "Delete b"}},
		{"a negative limit keeps all", revision.History{Template: "r11", Revisions: twelve, Limit: ptr.To[int32](-1)}, "r11", nil},
		{"one in use is kept and not counted", revision.History{Template: "c", Revisions: abc, Limit: ptr.To[int32](1), Members: ready("b")}, "c", nil},
		{"a pod's label is a use", revision.History{Template: "c", Revisions: abc, Limit: none, Current: "c", Pods: []corev1.Pod{pod("a")}}, "c", []string{"Delete b"}},
		{
			"also under a label of the caller's",
			revision.History{Template: "c", Revisions: abc, Limit: none, RevisionLabel: "a.io/rev", Pods: []corev1.Pod{pod("a", func(p *corev1.Pod) { p.Labels["a.io/rev"] = "b" })}},
			"c", []string{"Delete a"},
		},
		{"so are both ends of a resize", revision.History{Template: "c", Revisions: abc, Limit: none, Current: "c", Pods: []corev1.Pod{pod("c", resizing(t, "a", "b"))}}, "c", nil},
		{"and a machine's target", revision.History{Template: "c", Revisions: abc, Limit: none, Current: "c", Members: []revision.Member{{Revision: "c", Target: "a"}}}, "c", []string{"Delete b"}},
		{"an unreadable marker deletes nothing", revision.History{Template: "c", Revisions: abc, Limit: none, Pods: []corev1.Pod{pod("c", marked("{"))}}, "c", nil},
		{
			"a DaemonSet's revision is in use by hash or by name",
			revision.History{Template: "c", Limit: none, Current: "c", Members: ready("x", "db-y"), Revisions: revisions{
				stored("db-x", 1, daemonSetHash("x")), stored("db-y", 2, daemonSetHash("y")), stored("c", 3),
			}},
			"c", nil,
		},
		{"the current revision outlives its promotion by a pass", revision.History{Template: "c", Revisions: abc, Limit: none, Current: "a", Members: ready("c")}, "c", []string{"Delete b"}},
		{"a DaemonSet's may be current by hash", revision.History{Template: "c", Limit: none, Current: "x", Revisions: revisions{stored("db-x", 1, daemonSetHash("x")), stored("c", 2)}}, "c", nil},
		{"or by name", revision.History{Template: "c", Limit: none, Current: "db-x", Revisions: revisions{stored("db-x", 1, daemonSetHash("x")), stored("c", 2)}}, "c", nil},
		{
			"of two with one number, the one made earlier is older",
			revision.History{Template: "c", Limit: ptr.To[int32](1), Revisions: revisions{
				stored("a", 1, func(r *appsv1.ControllerRevision) { r.CreationTimestamp = metav1.Unix(1, 0) }), stored("b", 1), stored("c", 2),
			}},
			"c", []string{"Delete b"},
		},
		{"a newer format is not deleted", revision.History{Template: "b", Limit: none, Revisions: revisions{stored("a", 1, newerFormat), stored("b", 2)}}, "b", nil},
		{"nothing is deleted twice", revision.History{Template: "b", Limit: none, Revisions: revisions{stored("a", 1, terminating), stored("b", 2)}}, "b", nil},
		{"a damaged revision stops nothing", revision.History{Template: "a", Revisions: revisions{stored("a", 1, damaged)}}, "", []string{"Create #2"}},
	} {
		t.Run(test.why, func(t *testing.T) {
			h := completed(test.history)
			result := mustSync(t, h)
			require.Equal(t, test.writes, describe(result))
			reason := revision.ReasonUpToDate
			if test.update == "" {
				test.update, reason = result.Steps[0].Revision.Name, revision.ReasonNewTemplate
			} else if strings.Contains(fmt.Sprint(test.writes), "Renumber") {
				reason = revision.ReasonRolledBack
			}
			require.Equal(t, test.update, result.Update)
			require.Equal(t, reason, result.Reason)
			require.Equal(t, result.Update, revision.ID(result.Revisions[result.Update]))
		})
	}
}

func completed(h revision.History) revision.History {
	base := historyOf(nil)
	h.Owner, h.OwnerKind = base.Owner, base.OwnerKind
	if h.Labels == nil {
		h.Labels = base.Labels
	}
	return h
}

func TestCurrent(t *testing.T) {
	unready := func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }
	leaving := func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
	two := ptr.To[int32](2)
	for _, test := range []struct {
		why      string
		history  revision.History
		want     string
		promoted bool
	}{
		{"a new owner starts at update", revision.History{}, "c", false},
		{"a takeover starts at the oldest in use", revision.History{Members: ready("c", "a", "b")}, "a", false},
		{"all ready at update, however they got there", revision.History{Current: "a", Replicas: two, Pods: []corev1.Pod{pod("c"), pod("c")}}, "c", true},
		{"promotion happens once", revision.History{Current: "c", Members: ready("c")}, "c", false},
		{"one is held back", revision.History{Current: "a", Replicas: two, Members: ready("c", "c", "a")}, "a", false},
		{"one is not ready", revision.History{Current: "a", Pods: []corev1.Pod{pod("c"), pod("c", unready)}}, "a", false},
		{"one is terminating", revision.History{Current: "a", Replicas: two, Pods: []corev1.Pod{pod("c"), pod("c", leaving)}}, "a", false},
		{"a surplus one may be terminating", revision.History{Current: "a", Replicas: two, Pods: []corev1.Pod{pod("c"), pod("c"), pod("c", leaving)}}, "c", true},
		{"the one below the partition is being rebuilt", revision.History{Current: "a", Replicas: two, Members: ready("c")}, "a", false},
		{"one is in flight", revision.History{Current: "a", Pods: []corev1.Pod{pod("c", resizing(t, "c", "c"))}}, "a", false},
		{"one may be in flight", revision.History{Current: "a", Pods: []corev1.Pod{pod("c", marked("{"))}}, "a", false},
		{"no members are not all members", revision.History{Current: "a"}, "a", false},
		{"unless none are wanted", revision.History{Current: "a", Replicas: ptr.To[int32](0)}, "c", true},
		{"a twin of update counts as update", revision.History{Current: "a", Members: ready("c", "twin")}, "c", true},
		{"also as the current one", revision.History{Current: "twin", Members: []revision.Member{{Revision: "c"}, {Revision: "twin"}}}, "c", false},
		{"one that the cache lacks stays while it is used", revision.History{Current: "gone", Members: ready("gone", "c")}, "gone", false},
		{"and is forgotten when it is not", revision.History{Current: "gone", Members: ready("b", "c")}, "b", false},
		{"another owner's is not taken up", revision.History{Current: "theirs"}, "c", false},
	} {
		t.Run(test.why, func(t *testing.T) {
			h := completed(test.history)
			h.Template = "c"
			h.Revisions = revisions{stored("a", 1), stored("b", 2), stored("twin", 3, holding(`"c"`)), stored("c", 4), stored("theirs", 5, foreign)}
			result := mustSync(t, h)
			require.Equal(t, test.want, result.Current)
			require.Equal(t, test.promoted, result.Promoted)
			require.Equal(t, test.want != "gone", result.Revisions[result.Current] != nil)
		})
	}
}

func TestMembersFindTheirOwnRevisions(t *testing.T) {
	h := historyOf("new", stored("old", 1), stored("unused", 2), stored("damaged", 3, damaged), stored("future", 4, newerFormat),
		stored("theirs", 5, foreign, holding(`"new"`)), stored("db-x", 1, daemonSetHash("x")), stored("other-x", 9, daemonSetHash("x"), foreign))
	h.Members = ready("old", "damaged", "future", "missing", "theirs", "x")
	result := mustSync(t, h)

	for id, want := range map[string]string{"old": "old", "x": "db-x", "theirs": "new", result.Update: "new"} {
		var template string
		require.NoError(t, revision.Decode(result.Revisions[id], &template))
		require.Equal(t, want, template)
	}
	require.NotContains(t, result.Revisions, "unused")
	require.Equal(t, []string{"damaged", "future", "missing"}, result.Unreadable)
	for _, id := range result.Unreadable {
		template := "untouched"
		require.ErrorIs(t, revision.Decode(result.Revisions[id], &template), revision.ErrUnreadable)
		require.Equal(t, "untouched", template)
	}
	require.Equal(t, result.Update, result.Resolve("theirs"))
	require.Equal(t, "old", result.Resolve("old"))
	require.Equal(t, "missing", result.Resolve("missing"))
}

func TestAnUpdateRevisionThatIsYetToBeCreatedIsReadable(t *testing.T) {
	h := historyOf("new")
	h.Members = ready(mustSync(t, h).Update)
	require.Empty(t, mustSync(t, h).Unreadable)
}

func TestAnUnreadableRevisionIsNamed(t *testing.T) {
	r := stored("db-broken", 1, damaged)
	require.ErrorContains(t, revision.Decode(&r, new(string)), "db-broken")
}

func TestPatchesAreGuarded(t *testing.T) {
	sharing := func(r *appsv1.ControllerRevision) {
		r.OwnerReferences = []metav1.OwnerReference{{Name: "db", UID: "owner"}, {APIVersion: "v1", Kind: "Secret", Name: "s", UID: "s"}}
	}
	h := historyOf("a", stored("a", 1, sharing), stored("b", 2))
	h.Limit = ptr.To[int32](0)
	writes := mustSync(t, h).Steps
	require.JSONEq(t, `{"metadata":{"uid":"uid-a","resourceVersion":"7","ownerReferences":[
		{"apiVersion":"v1","kind":"Secret","name":"s","uid":"s"},
		{"apiVersion":"example.com/v1","kind":"Database","name":"db","uid":"owner","controller":true,"blockOwnerDeletion":true}]}}`,
		string(writes[0].Patch))
	require.JSONEq(t, `{"metadata":{"uid":"uid-a"},"revision":3}`, string(writes[1].Patch))
	require.Equal(t, metav1.Preconditions{UID: &h.Revisions[1].UID, ResourceVersion: ptr.To("7")}, writes[2].Preconditions)

	h.Revisions[0] = stored("a", 1)
	require.JSONEq(t, `{"metadata":{"uid":"uid-a","resourceVersion":"7"},"revision":3}`, string(mustSync(t, h).Steps[0].Patch))
}

func TestAnOwnerThatIsBeingDeletedWritesNothing(t *testing.T) {
	h := historyOf("b", stored("a", 1, orphan))
	h.Owner.SetDeletionTimestamp(&metav1.Time{})
	result := mustSync(t, h)
	require.Empty(t, result.Steps)
	require.Equal(t, revision.ReasonOwnerDeleting, result.Reason)
}

func TestNameCollisions(t *testing.T) {
	name := mustSync(t, historyOf("a")).Update
	for why, holder := range map[string]appsv1.ControllerRevision{
		"ours, with other content":       stored(name, 1, holding(`"b"`)),
		"another owner's, with the same": stored(name, 1, holding(`"a"`), foreign),
		"an orphan with other content":   stored(name, 1, holding(`"b"`), orphan, unlabelled),
	} {
		t.Run(why, func(t *testing.T) {
			result := mustSync(t, historyOf("a", holder))
			require.NotEqual(t, name, result.Update)
			require.Equal(t, result.Update, mustSync(t, historyOf("a", holder)).Update, "a stale cache arrives at the same name")

			after := mustSync(t, historyOf("a", *result.Steps[0].Revision))
			require.Empty(t, after.Steps, "the name is kept when the other has gone")
			require.Equal(t, result.Update, after.Update)
		})
	}
	t.Run("an orphan with the name and the content is ours, labels or not", func(t *testing.T) {
		result := mustSync(t, historyOf("a", stored(name, 1, holding(`"a"`), orphan, unlabelled)))
		require.Equal(t, []string{"Adopt " + name}, describe(result))
	})
}

func TestNamesFitALabel(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("a", 252)
	for _, owner := range []string{"db", long[:52], long[:53], long[:57], long + "a", long + "b", long[:51] + ".b", long[:51] + "-b", "a.b", "a-b", "system:Node", "é", "::"} {
		h := historyOf("a")
		h.Owner.SetName(owner)
		result := mustSync(t, h)
		require.Empty(t, validation.IsDNS1123Label(result.Update), owner)
		require.Equal(t, result.Update, result.Steps[0].Revision.Name)
		require.False(t, seen[result.Update], owner)
		seen[result.Update] = true
	}

	result := mustSync(t, historyOf(long, stored(long, 1)))
	require.Empty(t, result.Steps, "a stored revision keeps a name that no label holds")
	require.Empty(t, validation.IsDNS1123Label(result.Update))
}

func TestOwners(t *testing.T) {
	h := historyOf("a")
	h.OwnerKind, h.Namespace = schema.GroupVersionKind{}, "system"
	h.Owner = &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: "db", UID: "u"}}
	created := mustSync(t, h).Steps[0].Revision
	require.Equal(t, "system", created.Namespace)
	require.Equal(t, "Node", created.OwnerReferences[0].Kind)
	require.NotEqual(t, mustSync(t, historyOf("a")).Update, created.Name, "two kinds of owner with one name do not collide")
}

type writeOnly struct{ Source fmt.Stringer }

func TestSyncRefusesBadInput(t *testing.T) {
	type node struct{ Next *node }
	ring := &node{}
	ring.Next = ring
	template := func(v any) func(*revision.History) { return func(h *revision.History) { h.Template = v } }
	for _, test := range []struct {
		why          string
		change       func(*revision.History)
		field, cause string
	}{
		{"no owner", func(h *revision.History) { h.Owner = nil }, "Owner", "Required"},
		{"a nil owner", func(h *revision.History) { h.Owner = (*corev1.Pod)(nil) }, "Owner", "Required"},
		{"an owner that was never stored", func(h *revision.History) { h.Owner.SetUID("") }, "Owner", "UID"},
		{"no kind", func(h *revision.History) { h.OwnerKind.Kind = "" }, "OwnerKind", "kind"},
		{"no namespace", func(h *revision.History) { h.Owner.SetNamespace("") }, "Namespace", "has none"},
		{"another namespace", func(h *revision.History) { h.Namespace = "test" }, "Namespace", "another namespace"},
		{"negative replicas", func(h *revision.History) { h.Replicas = ptr.To[int32](-1) }, "Replicas", "negative"},
		{"a bad pod label", func(h *revision.History) { h.RevisionLabel = "a b" }, "RevisionLabel", "alphanumeric"},
		{"a pod without a revision", func(h *revision.History) { h.Pods = []corev1.Pod{pod("old"), pod("")} }, "Pods[1].metadata.labels[controller-revision-hash]", "Required"},
		{"pods that use another label", func(h *revision.History) { h.RevisionLabel, h.Pods = "rev", []corev1.Pod{pod("old")} }, "Pods[0].metadata.labels[rev]", "Required"},
		{"a member without a revision", func(h *revision.History) { h.Members = ready("old", "") }, "Members[1].Revision", "Required"},
		{"bad labels", func(h *revision.History) { h.Labels = map[string]string{"a b": "", "c d": "", "e f": ""} }, "Labels", "a b"},
		{"no number left", func(h *revision.History) { h.Revisions[0].Revision = math.MaxInt64 }, "Revisions[old].revision", "no higher"},
		{"no template", template(nil), "Template", "is nil"},
		{"a nil template", template((*corev1.PodTemplateSpec)(nil)), "Template", "is nil"},
		{"a nil map", template(map[string]any(nil)), "Template", "is nil"},
		{"a pointer to a pointer", template(&ring), "Template", "pointer to a pointer"},
		{"a cycle", template(ring), "Template", "cyclic"},
		{"a channel", template(struct{ C chan int }{}), "Template", "chan"},
		{"what cannot be decoded", template(writeOnly{time.Second}), "Template", "read back"},
		{"a number that the server would round", template(uint64(math.MaxUint64)), "Template", "int64"},
		{"the patch directive", template(map[string]string{"$patch": "secret"}), "Template", "reserved"},
		{"more than etcd holds", template(strings.Repeat("secret", 1<<19)), "Template", "limit"},
	} {
		t.Run(test.why, func(t *testing.T) {
			h := historyOf("a", stored("old", 1, holding(`{"a":"b"}`)))
			test.change(&h)
			result, err := revision.Sync(h)
			var fieldErr *field.Error
			require.ErrorAs(t, err, &fieldErr)
			require.Equal(t, test.field, fieldErr.Field)
			require.ErrorContains(t, err, test.cause)
			require.NotContains(t, err.Error(), "secret")
			require.Zero(t, result)
		})
	}
}

// counted counts how often a template of its type is decoded.
type counted string

var decodes int

func (c *counted) UnmarshalText(text []byte) error {
	decodes++
	*c = counted(text)
	return nil
}

func TestSteadyStateDecodesOnlyWhatIsUsed(t *testing.T) {
	h := historyOf(counted("r999"))
	for i := range 1000 {
		h.Revisions = append(h.Revisions, stored(fmt.Sprint("r", i), int64(i)))
	}
	for _, test := range []struct {
		why     string
		members []revision.Member
		want    int
	}{
		{"settled", ready("r999", "r999", "r999"), 1},
		{"scaled to zero", nil, 1},
		{"held at a partition: two revisions, and the template once", ready("r999", "r3", "r3"), 3},
	} {
		h.Members, decodes = test.members, 0
		require.Equal(t, "r999", mustSync(t, h).Update)
		require.Equal(t, test.want, decodes, test.why)
	}
}

// The template changes at random, passes read a cache that lags, and some stop between two writes.
func TestALaggingCacheMakesNoDuplicates(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := historyOf("0")
		h.Limit = ptr.To[int32](2)
		states := []revisions{nil}
		for pass := range 31 {
			server := states[len(states)-1]
			h.Revisions = server
			if pass < 27 {
				h.Template = fmt.Sprint(random.IntN(6))
				h.Revisions = slices.Clone(states[max(0, len(states)-1-random.IntN(3))])
			}
			result := mustSync(t, h)
			h.Revisions = slices.Clone(h.Revisions)
			random.Shuffle(len(h.Revisions), func(i, j int) { h.Revisions[i], h.Revisions[j] = h.Revisions[j], h.Revisions[i] })
			require.Equal(t, result, mustSync(t, h), "the order of the list does not count")
			for _, write := range result.Steps {
				inUse := slices.ContainsFunc(h.Members, func(m revision.Member) bool { return m.Revision == write.Revision.Name })
				require.False(t, write.Action == revision.Delete && inUse)
			}
			if pass == 30 {
				require.Empty(t, result.Steps)
			}
			if pass < 27 {
				result.Steps = result.Steps[:random.IntN(len(result.Steps)+1)]
			}
			server = send(t, server, result.Steps)
			states = append(states, server)
			h.Current, h.Members = result.Current, append(h.Members[max(0, len(h.Members)-1):], ready(result.Update)...)
			if pass >= 26 {
				h.Members = ready(result.Update)
			}

			contents := map[string]bool{}
			for _, r := range server {
				contents[string(r.Data.Raw)] = true
			}
			require.Len(t, contents, len(server))
		}
	}
}

func TestActionNames(t *testing.T) {
	for i, want := range []string{"Action(0)", "Adopt", "Create", "Renumber", "Delete", "Action(5)"} {
		require.Equal(t, want, revision.Action(i).String())
	}
}

func TestStepsSayWhy(t *testing.T) {
	var got []string
	for _, template := range []string{"b", "new"} {
		h := historyOf(template, stored("a", 1), stored("b", 2), stored("c", 3, orphan))
		h.Limit = ptr.To[int32](1)
		for _, step := range mustSync(t, h).Steps {
			require.Contains(t, step.Message, " "+step.Revision.Name)
			action, err := step.Action.MarshalText()
			require.NoError(t, err)
			got = append(got, fmt.Sprintf("%s %s", action, step.Reason))
		}
	}
	require.Equal(t, []string{
		"Adopt Orphaned", "Renumber RolledBack", "Delete BeyondLimit",
		"Adopt Orphaned", "Create NewTemplate", "Delete BeyondLimit", "Delete BeyondLimit",
	}, got)
}
