package controllerruntime

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass"
)

// memory has what saves a second Event or a needless read. Nothing is lost with it.
type memory struct {
	mu     sync.Mutex
	owners map[types.NamespacedName]*remembered
}

type remembered struct {
	uid      types.UID
	reported bool
	problems []pass.Problem
	ready    map[string]metav1.Condition // by set, for an owner that cannot store it
}

// of is for a caller that holds the lock.
func (m *memory) of(owner client.Object) *remembered {
	key := client.ObjectKeyFromObject(owner)
	if r := m.owners[key]; r != nil && r.uid == owner.GetUID() {
		return r
	}
	if m.owners == nil {
		m.owners = map[types.NamespacedName]*remembered{}
	}
	m.owners[key] = &remembered{uid: owner.GetUID()}
	return m.owners[key]
}

func (m *memory) forget(owner client.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.owners, client.ObjectKeyFromObject(owner))
}

// newProblems returns those that have yet to be recorded. A pass that was cut short and lists none does not show
// that the earlier ones are over.
func (m *memory) newProblems(owner client.Object, problems []pass.Problem, recordedBeforeStart, isComplete bool) (news []pass.Problem) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.of(owner)
	for _, problem := range problems {
		if !slices.Contains(r.problems, problem) && (r.reported || !recordedBeforeStart) {
			news = append(news, problem)
		}
	}
	if isComplete || len(problems) > 0 {
		r.problems, r.reported = slices.Clone(problems), true
	}
	return news
}

// lastReady is never True for an owner that is new to the Kit, so that its first True rests on the server's word.
func (m *memory) lastReady(owner client.Object, set string) *metav1.Condition {
	m.mu.Lock()
	defer m.mu.Unlock()
	ready, known := m.of(owner).ready[set]
	if !known {
		ready = noPass
	}
	return &ready
}

func (m *memory) setLastReady(owner client.Object, set string, ready metav1.Condition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.of(owner)
	if r.ready == nil {
		r.ready = map[string]metav1.Condition{}
	}
	r.ready[set] = ready
}
