package observe

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
)

// A Key names an object in any version. Kind is a [Kind.Name].
type Key struct{ Kind, Namespace, Name string }

// String is the form that a mark stores.
func (k Key) String() string { return k.Kind + "/" + k.Namespace + "/" + k.Name }

// An Entry is what a pass knows of one object, which need not exist. Only the executor changes it.
type Entry struct {
	Namespace, Name string
	// Kind is the form in which the object is read from the server and written.
	Kind *Kind
	// Object is the latest copy, and Cached the one that the cache had. Both are read-only, and nil if there is none.
	Object, Cached pass.Object
	// Confirmed says that Object is the server's word in this pass.
	Confirmed bool
	// Index is its place in View.All.
	Index int32
	// Answers are those to the steps of this pass, oldest first.
	Answers []Answer

	form *Kind // of Object
	memo *memo // once something has been made of Object
}

// A memo has what was made of one copy of an object, since a pass asks for it in plan after plan.
type memo struct {
	converted pass.Object // the copy in the Go type that was last asked for
	parsed    any         // see [Parsed]
}

func (e *Entry) remembered() *memo {
	if e.memo == nil {
		e.memo = &memo{}
	}
	return e.memo
}

// Key names the object.
func (e *Entry) Key() Key { return Key{e.Kind.Name, e.Namespace, e.Name} }

// IsNamed reports whether a text is the object's key, without putting that together.
func (e *Entry) IsNamed(key string) bool {
	kind, namespace := len(e.Kind.Name), len(e.Kind.Name)+1+len(e.Namespace)
	return len(key) > namespace && key[kind] == '/' && key[namespace] == '/' &&
		key[:kind] == e.Kind.Name && key[kind+1:namespace] == e.Namespace && key[namespace+1:] == e.Name
}

// String names the object for a person.
func (e *Entry) String() string { return e.Kind.Kind + " " + e.Name }

// Exists reports whether there is a copy.
func (e *Entry) Exists() bool { return e.Object != nil }

// Deleting reports whether the object exists and is being deleted.
func (e *Entry) Deleting() bool { return e.Exists() && e.Object.GetDeletionTimestamp() != nil }

// Readable reports whether the copy is the whole object, in the version of Kind.
func (e *Entry) Readable() bool {
	return e.Exists() && !Partial(e.Object) && (e.form == e.Kind || e.form.Version == e.Kind.Version)
}

// Partial reports whether a copy has only the metadata.
func Partial(o pass.Object) bool {
	_, partial := o.(*metav1.PartialObjectMetadata)
	return partial
}

// Set makes o the latest copy. A nil says that there is no such object.
func (e *Entry) Set(o pass.Object) { e.Object, e.form, e.memo = o, e.Kind, nil }

// Confirm is Set for a copy that has been read. A StatefulSet comes unstructured, and need not be converted if the
// cache has shown just that version, with no annotation stripped.
func (e *Entry) Confirm(o pass.Object) {
	known := e.Object
	if e.memo != nil && e.memo.converted != nil {
		known = e.memo.converted
	}
	e.Set(o)
	if e.Kind == StatefulSets && known != nil && known.GetUID() == o.GetUID() && known.GetResourceVersion() == o.GetResourceVersion() &&
		len(known.GetAnnotations()) == len(o.GetAnnotations()) {
		e.memo = &memo{converted: known}
	}
}

// Blank returns an empty object that names this one, to address a call with. One that had content would keep the map
// keys that the server's answer lacks.
func (e *Entry) Blank() pass.Object { return e.Kind.New(e.Namespace, e.Name) }

// Reference names the object for an Event or a Problem. It leaves out a Secret's UID, which is the key of its checksum.
func (e *Entry) Reference() corev1.ObjectReference {
	reference := corev1.ObjectReference{APIVersion: e.Kind.GroupVersion().String(), Kind: e.Kind.Kind, Namespace: e.Namespace, Name: e.Name}
	if o := cmp.Or(e.Object, e.Cached); o != nil && e.Kind.Name != Secrets.Name {
		reference.UID = o.GetUID()
	}
	return reference
}

// Preconditions hold only for the latest copy.
func (e *Entry) Preconditions() (p metav1.Preconditions) {
	if uid := e.Object.GetUID(); uid != "" {
		p.UID = &uid
	}
	if version := e.Object.GetResourceVersion(); version != "" {
		p.ResourceVersion = &version
	}
	return p
}

// Last returns the latest answer to a step with one of the names, or nil.
func (e *Entry) Last(names ...string) *Answer {
	for i := range slices.Backward(e.Answers) {
		if slices.Contains(names, e.Answers[i].Step) {
			return &e.Answers[i]
		}
	}
	return nil
}

// SpecChanged reports whether this pass has written more than the object's metadata. Its status is then about an
// earlier spec, which not every kind lets one tell.
func (e *Entry) SpecChanged() bool {
	return slices.ContainsFunc(e.Answers, func(a Answer) bool { return a.ChangedSpec })
}

// offer takes a copy from the cache. Of two copies the better one counts, whatever their order.
func (e *Entry) offer(o pass.Object, form *Kind) {
	if e.Exists() {
		theirs, ours := o.GetResourceVersion(), e.Object.GetResourceVersion()
		newer := cmp.Or(cmp.Compare(len(theirs), len(ours)), cmp.Compare(theirs, ours), cmp.Compare(form.Version, e.form.Version),
			cmp.Compare(len(o.GetAnnotations()), len(e.Object.GetAnnotations()))) > 0
		if Partial(o) == Partial(e.Object) && !newer || Partial(o) && !Partial(e.Object) {
			return
		}
	}
	e.Object, e.Cached, e.Kind, e.form = o, o, form, form
}
