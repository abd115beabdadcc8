package pass

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// A Keeper is a pass that keeps one child of a set in the set's stead. The set still decides whether the
// object is ours, when its wave has come and when it is pruned. The Keeper makes every other write to it.
//
// It is called in each pass of the set while the child is wanted and not another's, also when the wave is
// held, the object is missing or the owner is being deleted. Its Ready is the child's health.
//
// At its first write the set asks the server whether the wave has come. If not, that call and all later ones fail,
// what it returns is dropped, and it is called a second time with Held. The set also renews its mark in each
// Update of the child, and fails all further calls once a Get shows the mark of a later generation of the owner.
type Keeper func(Task, Send) (Outcome, error)

// A Task is what a set asks of a [Keeper].
type Task struct {
	// These are the set's.
	Owner   Object
	Scheme  *runtime.Scheme
	Manager string
	Now     time.Time
	// Cache is all that the set was given as live, with lists taken apart. It is read-only, and objects of
	// others may be among them.
	Cache []Object

	// Desired is the Keeper's own copy of the child, with its namespace, its controller reference, the set's
	// mark and any checksum. The object must be given all of these, also when it is made anew.
	Desired Object
	// Options are the child's.
	Options []specdiff.Option
	// Live is the object, which Owner controls, or nil if the cache has none. It is read-only, and typed or
	// unstructured as the cache has it.
	Live Object

	// Held says that the child must wait, as for a lower wave. The Keeper then writes nothing that comes from
	// Desired and begins no disruption. It still ends what cannot be left half done, such as making anew an
	// object that it has orphaned.
	Held bool
	// Enlist marks an object that the Keeper is about to write beside the child, such as a record that outlasts
	// it. The object needs its kind, namespace and name. The set leaves it alone while the child is wanted.
	// Afterwards it is pruned, even if the child is missing just then, provided that it has a reference to Owner
	// and no other controller.
	Enlist func(companion Object)
}
