// Package controllers has the controllers, the scheduler and the kubelet of package passtest. They follow Kubernetes
// 1.34, but read the server without a cache and make one write at a time.
//
// A function here that returns a bool without a name reports whether it has changed an object.
package controllers

import (
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

const quotaController, garbageCollector = "resourcequota-controller", "garbage-collector"

// controllers take turns in this order. The name is the user of their requests.
var controllers = []struct {
	name string
	step func(*client) bool
}{
	{quotaController, each(recountQuota)},
	{garbageCollector, collectGarbage},
	{"namespace-controller", each(emptyNamespace)},
	{"statefulset-controller", inTurns(syncStatefulSet)},
	{"deployment-controller", inTurns(syncDeployment)},
	{"replicaset-controller", each(syncReplicaSet)},
	{"job-controller", each(syncJob)},
	{"volume-controller", each(syncClaim)},
	{"scheduler", each(schedule)},
	{"kubelet", each(runPod)},
	{"disruption-controller", each(countBudget)},
}

// each makes a controller that syncs the objects of one kind until it has changed something.
func each[T pass.Object](sync func(*client, T) bool) func(*client) bool {
	return func(c *client) bool {
		return slices.ContainsFunc(apiserver.List[T](c.store, ""), func(object T) bool { return sync(c, object) })
	}
}

// inTurns is each that goes on behind the object that it has last changed. Otherwise one workload would finish its
// rollout before the next began, and hide that an operator lets them go down together.
func inTurns[T pass.Object](sync func(*client, T) bool) func(*client) bool {
	return func(c *client) bool {
		objects := apiserver.List[T](c.store, "")
		for range objects {
			c.next[c.user] = (c.next[c.user] + 1) % len(objects)
			if sync(c, objects[c.next[c.user]]) {
				return true
			}
		}
		return false
	}
}

// A Manager runs the controllers.
type Manager struct {
	// Faults are what the test makes go wrong.
	Faults []*Fault

	server *apiserver.Server
	turn   int
	next   map[string]int // by controller, where it stands among its objects
	alarm  time.Time

	templates map[apiserver.Key][]string // the pod templates that each workload has had, as JSON
	encoded   map[pass.Object]string     // the JSON of each stored workload's template, since every step needs it
	recounts  map[types.UID]recount
}

// New returns the controllers of a server.
func New(server *apiserver.Server) *Manager {
	return &Manager{
		server: server, next: map[string]int{},
		templates: map[apiserver.Key][]string{}, encoded: map[pass.Object]string{}, recounts: map[types.UID]recount{},
	}
}

// Step lets the next controller that has work make one write.
func (m *Manager) Step() bool {
	m.alarm = time.Time{}
	for range controllers {
		controller := controllers[m.turn]
		m.turn = (m.turn + 1) % len(controllers)
		if controller.step(m.as(controller.name)) {
			return true
		}
	}
	return each(collectUnseenSet)(m.as(garbageCollector))
}

func (m *Manager) as(user string) *client {
	return &client{Manager: m, store: &m.server.Store, user: user}
}

// CountQuotas gives every quota its status at once, so that one that a test has just made holds from the next request.
func (m *Manager) CountQuotas() {
	for _, quota := range apiserver.List[*corev1.ResourceQuota](&m.server.Store, "") {
		recountQuota(m.as(quotaController), quota)
	}
}

// Alarm returns, after a Step that did nothing, when a controller will have work by time alone. It is zero for never.
func (m *Manager) Alarm() time.Time { return m.alarm }

// reached reports whether the time has come, and otherwise sets the alarm for it.
func (m *Manager) reached(at time.Time) (reached bool) {
	if !at.After(m.server.Now) {
		return true
	}
	if m.alarm.IsZero() || at.Before(m.alarm) {
		m.alarm = at
	}
	return false
}

// A Fault is a trouble for the pods, images or claims whose name matches a pattern.
type Fault struct {
	Trouble Trouble
	Pattern string
}

// A Trouble is what a [Fault] does. Package passtest describes each, in the same order.
type Trouble int8

// The troubles.
const (
	Unready Trouble = iota + 1
	Unschedulable
	KeepsRunning
	InfeasibleResize
	DeferredResize
	BrokenImage
	CrashingImage
	UnboundClaim
	StalledGrowth
	StalledFileSystem
)

func (m *Manager) has(trouble Trouble, name string) (found bool) {
	return slices.ContainsFunc(m.Faults, func(f *Fault) bool {
		matches, _ := path.Match(f.Pattern, name) // a bad pattern matches nothing
		return f.Trouble == trouble && matches
	})
}
