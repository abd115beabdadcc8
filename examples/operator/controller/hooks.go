package controller

// This file has what a cluster needs around the disruption of a member. A hook may be called again after it has said
// done, so each goes by how things stand.

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// rank puts the primary last, so that it hands over only once, and to a member that is up to date.
func (m *members) rank(pod *corev1.Pod) int32 {
	if pod.Name == m.primary {
		return 1
	}
	return 0
}

func (m *members) before(d statefulset.Disruption) error {
	name := d.Pod.Name
	if successor := m.successorOf(name); name == m.primary && successor != "" && d.Kind != statefulset.Resize {
		// The next pass moves the Service before it asks again.
		return cmp.Or(m.promote(successor), pass.Wait("it is handing over to "+successor, time.Second))
	}
	switch state := m.stateOf(name); {
	case d.Kind != statefulset.Remove:
		return m.setState(name, maintenance)
	case state == draining, state == drained, d.Broken: // a broken member cannot be asked for its data
		return m.setState(name, drained)
	}
	return cmp.Or(m.setState(name, draining), pass.Wait("its data is being moved", time.Second))
}

func (m *members) after(d statefulset.Disruption) error {
	switch {
	case d.CalledOff && m.stateOf(d.Pod.Name) == drained:
		return cmp.Or(m.setState(d.Pod.Name, drained), statefulset.ErrTooLate)
	case d.Kind == statefulset.Remove && !d.CalledOff:
		return m.forget(d.Pod.Name)
	}
	return m.setState(d.Pod.Name, serving)
}
