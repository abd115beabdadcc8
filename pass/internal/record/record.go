// Package record keeps what a pass must remember across a crash in a ControllerRevision that the owner controls. It
// lies in an annotation, since a revision's data cannot change. docs/formats.md has the formats.
package record

import (
	"bytes"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// ReasonUnreadable is the reason for a record that is damaged or from a newer release.
const ReasonUnreadable = "RecordUnreadable"

// A Format says how a memory of type T is stored.
type Format[T any] struct {
	Annotation string
	Encode     func(T) []byte
	// Decode is false for a text that is damaged or from a newer release.
	Decode func(text string) (T, bool)
	// Prepare gives the caller's own copy of the revision its labels and marks, before each write.
	Prepare func(*appsv1.ControllerRevision, T)
}

// A Record is a memory, and the revision that holds it.
type Record[T any] struct {
	Entry *observe.Entry
	// Memory is the zero value if there is no record, or none that can be used.
	Memory T
	// Orphaned says that the record has no controller, as after a restore. The next write gives it the owner.
	Orphaned bool
	// Foreign and Unreadable say why it cannot be used.
	Foreign, Unreadable bool

	format *Format[T]
}

// Read reads the record in an entry.
func Read[T any](owner *observe.Owner, e *observe.Entry, format *Format[T]) Record[T] {
	r := Record[T]{Entry: e, format: format}
	if !e.Exists() {
		return r
	}
	text, marked := e.Object.GetAnnotations()[format.Annotation]
	r.Orphaned = marked && observe.ControllerOf(e.Object) == nil
	r.Foreign = !r.Orphaned && !owner.Controls(e.Object)
	memory := observe.Parsed(e, func() *T {
		if memory, ok := format.Decode(text); ok {
			return &memory
		}
		return nil
	})
	if memory != nil && !r.Foreign {
		r.Memory = *memory
	} else {
		r.Unreadable = !r.Foreign && !r.Orphaned // what an earlier owner left, and cannot be read, is written over
	}
	return r
}

// Usable reports the record if it is not.
func (r *Record[T]) Usable(p *plan.Plan) bool {
	switch {
	case r.Foreign:
		p.Block(r.Entry, pass.ReasonNotOurs, "it is not the owner's, and the operator needs that name for its record. Delete it if nobody needs it", plan.Later)
	case r.Unreadable:
		p.Block(r.Entry, ReasonUnreadable, "it is damaged or from a newer release, so no pod is updated. To go on without what it holds, delete it", plan.Later)
	default:
		return true
	}
	return false
}

// Holds reports whether the record has this memory already, and otherwise plans to store it.
func (r *Record[T]) Holds(p *plan.Plan, memory T) bool {
	if bytes.Equal(r.format.Encode(memory), r.format.Encode(r.Memory)) {
		return true
	}
	if r.Usable(p) {
		p.Do(r.Store(p.View, memory))
	}
	return false
}

// Store returns the step that stores a memory.
func (r *Record[T]) Store(view *observe.View, memory T) plan.Step {
	step := plan.Step{Target: r.Entry, Name: "remember", Repeats: true, RestsOn: []*observe.Entry{r.Entry}}
	step.Call = pass.Call{Verb: pass.Update, Reason: "Remember", Message: "the record must hold each step before it is taken"}
	revision := observe.As[appsv1.ControllerRevision](r.Entry).DeepCopy()
	if revision == nil {
		step.Call.Verb, revision = pass.Create, r.Entry.Blank().(*appsv1.ControllerRevision)
		revision.Data = runtime.RawExtension{Raw: []byte("{}")}
	}
	if r.Orphaned {
		step.Owner = plan.OwnerAlive
	}
	view.Owner.TakeControl(revision)
	metav1.SetMetaDataAnnotation(&revision.ObjectMeta, r.format.Annotation, string(r.format.Encode(memory)))
	r.format.Prepare(revision, memory)
	step.Call.Object = revision
	return step
}
