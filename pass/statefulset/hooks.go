package statefulset

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/enum"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// A Disruption is what [Request.Before] and [Request.After] are told.
//
// Before may be called for a second disruption of a pod before After has been called for the first: when a resize falls
// back to a replacement, and when a successor has to be replaced itself. One After then closes both.
type Disruption struct {
	// Pod is always the one that was chosen. Once it is gone, it has only its namespace, name and UID.
	Pod  *corev1.Pod
	Kind Kind
	// Broken says that the pod, or in After its successor, is not going to answer. Do without it, or the pod waits for ever.
	Broken bool
	// Successor is set in After, once a new pod has taken the name.
	Successor *corev1.Pod
	// CalledOff is set in After if the pod was not disrupted after all, as after a revert.
	CalledOff bool
}

// A Kind says how a pod is disrupted.
type Kind int8

// The zero Kind is none of these.
const (
	Resize  Kind = iota + 1 // its resources change in place, which may restart a container
	Replace                 // it is deleted or evicted, and a new pod takes its name and its claims
	Remove                  // it is scaled away
)

var kindNames = []string{"", string(roll.Resize), string(roll.Replace), string(roll.Remove)}

func (k Kind) String() string { return enum.Name("Kind", k, kindNames...) }

// MarshalText gives the name of k.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a name that MarshalText gave.
func (k *Kind) UnmarshalText(text []byte) error { return enum.Read("Kind", k, text, kindNames...) }

// ErrTooLate is what After returns for a removal that was called off and cannot be undone. The pass then sees the removal
// through, with Before and After as usual, and only afterwards makes the pod anew.
var ErrTooLate = errors.New("it is too late to call the removal off")

var kinds = map[roll.Kind]Kind{roll.Resize: Resize, roll.Replace: Replace, roll.Remove: Remove}

func adapt(hook func(Disruption) error) func(roll.Occasion) error {
	if hook == nil {
		return nil
	}
	return func(o roll.Occasion) error {
		return hook(Disruption{Pod: o.Pod, Kind: kinds[o.Kind], Broken: o.Broken, Successor: o.Successor, CalledOff: o.CalledOff})
	}
}
