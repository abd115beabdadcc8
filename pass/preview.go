package pass

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// A Preview says what running a pass to the end would do. It holds no value of a Secret, and prints a line for each change.
type Preview struct {
	// Changes are in the order of the waves. A set's claims and pods follow it, and pruning comes last.
	Changes []Change
	// Problems are what would need a person, as far as reads and dry runs tell.
	Problems []Problem
}

// A Change is what would happen to one object.
type Change struct {
	Action Action
	Object corev1.ObjectReference
	// Fields are the paths that differ, without their values.
	Fields []string
	// Reason says why, where the fields do not.
	Reason string
	// Uncertain says what the change depends on that cannot be known beforehand: admission, a veto or room on a node.
	Uncertain string
}

// An Action is the kind of a [Change].
type Action int8

// The zero Action is none of these.
const (
	WouldCreate   Action = iota + 1 // the object is missing
	WouldChange                     // it is patched
	WouldRecreate                   // it is deleted and made anew; a StatefulSet's pods keep running
	WouldPrune                      // it is deleted; a pod is scaled away
	WouldResize                     // a pod gets other resources in place
	WouldRestart                    // a pod is replaced; for a workload that is no StatefulSet, all of its pods are
)

var actionNames = []string{"", "Create", "Change", "Recreate", "Prune", "Resize", "Restart"}

func (a Action) String() string { return enum.Name("Action", a, actionNames...) }

// MarshalText gives the name of a.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads a name that MarshalText gave.
func (a *Action) UnmarshalText(text []byte) error {
	return enum.Read("Action", a, text, actionNames...)
}

func (c Change) String() string {
	line := fmt.Sprintf("%-8s %s %s", c.Action, c.Object.Kind, c.Object.Name)
	if len(c.Fields) > 0 {
		line += ": " + strings.Join(c.Fields, ", ")
	}
	if c.Reason != "" {
		line += ": " + c.Reason
	}
	if c.Uncertain != "" {
		line += " (uncertain: " + c.Uncertain + ")"
	}
	return line
}

func (p Preview) String() string {
	var lines []string
	for _, change := range p.Changes {
		lines = append(lines, change.String())
	}
	for _, problem := range p.Problems {
		lines = append(lines, fmt.Sprintf("%-8s %s", "Problem", problem.Message))
	}
	if len(lines) == 0 {
		return "No changes"
	}
	return strings.Join(lines, "\n")
}
