package ownership

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// Drop makes a manager give up paths. Their values stay, and no later apply by that manager removes them. Use it to
// leave spec.replicas to an autoscaler, or to clear away a co-owner such as "kubectl-edit".
func Drop(object metav1.Object, manager string, paths ...string) (Edit, error) {
	patterns, err := parsePaths(paths)
	if err != nil {
		return Edit{}, err
	}
	if err := checkManager(field.NewPath("manager"), manager); err != nil {
		return Edit{}, err
	}
	l, err := open(object, manager)
	if err != nil {
		return Edit{}, err
	}
	for _, e := range l.of(manager) {
		e.give(under(e.fields, patterns...))
	}
	free, stuck := l.divide(l.of(manager), patterns, paths)
	return l.closePaths(stuck,
		because(ReasonDropped, "Manager %q gives up %s.", manager, free),
		because(ReasonUpToDate, "Manager %q does not own %s.", manager, free))
}

// Move hands paths from one manager to another, whose next apply removes those that it leaves out. With one name
// for both, the paths go from its Update entries to its Apply entry.
//
// The receiver of a field inside a list item also becomes an owner of that item and its key, as if it had applied
// the field.
func Move(object metav1.Object, from, to string, paths ...string) (Edit, error) {
	patterns, err := parsePaths(paths)
	if err != nil {
		return Edit{}, err
	}
	if err := checkHandOver(field.NewPath("to"), to, field.NewPath("from"), from); err != nil {
		return Edit{}, err
	}
	l, err := open(object, from, to)
	if err != nil {
		return Edit{}, err
	}
	sources := slices.DeleteFunc(l.of(from), func(e *entry) bool { return from == to && e.applies() })
	l.move(sources, to, func(fields *smd.Set) *smd.Set { return under(fields, patterns...) })
	free, stuck := l.divide(sources, patterns, paths)
	return l.closePaths(stuck,
		because(ReasonMoved, "Manager %q hands %s to %q.", from, free, to),
		because(ReasonUpToDate, "Manager %q has nothing at %s to hand to %q.", from, free, to))
}

// Migrate hands all that the managers in from own to another, so that its next apply can remove what they set.
// Include to itself if it used to Create or Update under the same name.
//
// Finalizers that were added by Update stay where they are, since few applies list them and the next one would
// remove them. So do all owner references, without which the object would be an orphan. [Move] hands either over.
func Migrate(object metav1.Object, to string, from ...string) (Edit, error) {
	if len(from) == 0 {
		return Edit{}, badInput(field.Required(field.NewPath("from"), "the managers to migrate from"))
	}
	if err := checkHandOver(field.NewPath("to"), to, field.NewPath("from"), from...); err != nil {
		return Edit{}, err
	}
	l, err := open(object, append([]string{to}, from...)...)
	if err != nil {
		return Edit{}, err
	}
	l.migrate(to, from)
	givers := excerpt.Of(fmt.Sprintf("%q", from))
	return l.close(
		because(ReasonMoved, "Manager %q takes over the fields of %s.", to, givers),
		because(ReasonUpToDate, "Manager %q has nothing to take over from %s.", to, givers))
}

func checkHandOver(toPath *field.Path, to string, fromPath *field.Path, from ...string) error {
	for _, name := range from {
		// Nothing is written under these names, so they need not be valid ones.
		if name == "" {
			return badInput(field.Required(fromPath, "a field manager's name"))
		}
	}
	return checkManager(toPath, to)
}

func (l *ledger) migrate(to string, from []string) {
	for _, source := range l.of(from...) {
		l.move([]*entry{source}, to, func(fields *smd.Set) *smd.Set {
			if source.applies() {
				return fields.Difference(under(fields, ownerReferencesPath))
			}
			return fields.Difference(under(fields, ownerReferencesPath, finalizersPath))
		})
	}
}

// move hands what pick selects in each source to a manager's Apply entry.
func (l *ledger) move(sources []*entry, to string, pick func(*smd.Set) *smd.Set) {
	for _, source := range sources {
		if source.Manager == to && source.applies() {
			continue
		}
		moving := pick(source.fields)
		if moving.Empty() {
			continue
		}
		target := l.applier(to, source)
		if target.APIVersion != source.APIVersion {
			// Metadata has the same paths in every version. So an entry that has nothing else can change version.
			portable := under(moving, metadataPath)
			if under(target.fields, metadataPath).Equals(target.fields) && !portable.Equals(moving) {
				target.APIVersion, target.changed = source.APIVersion, true
			} else {
				l.left, moving = *l.left.Union(moving.Difference(portable)), portable
			}
		}
		target.set(target.fields.Union(moving).Union(itemsAround(moving).Intersection(source.fields)))
		source.give(moving)
	}
}

// give takes fields from e. It keeps the list items and keys that its other fields are in.
func (e *entry) give(fields *smd.Set) {
	rest := e.fields.Difference(fields)
	e.set(rest.Union(itemsAround(rest).Intersection(e.fields)))
}

// applier returns a manager's Apply entry, which is made like source if there is none. Of several, the server
// reads the last.
func (l *ledger) applier(manager string, source *entry) *entry {
	for _, e := range slices.Backward(l.entries) {
		if e.Manager == manager && e.Subresource == "" && e.applies() {
			return e
		}
	}
	made := &entry{ManagedFieldsEntry: applyEntry(manager, source.APIVersion), fields: &smd.Set{}}
	made.Time = source.Time
	l.entries = append(l.entries, made)
	return made
}
