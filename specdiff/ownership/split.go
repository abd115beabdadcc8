package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// Managers says how [Split] divides an object.
type Managers struct {
	// Spec applies the object when it is made, and again when its spec is meant to change. It is required.
	Spec string
	// Metadata applies labels and annotations on every pass. The default is Spec followed by "-metadata".
	Metadata string
	// SpecAnnotations are the keys of annotations that change with the spec and so stay with its manager, such
	// as one that marks an update in progress.
	SpecAnnotations []string
	// From lists managers that wrote the object before. They are migrated as by [Migrate], in the same patch.
	From []string
}

// Split hands the labels and annotations that the spec manager has applied to the metadata manager. After that, a
// metadata-only apply leaves the spec alone and removes the labels that it leaves out, and an apply of the spec
// needs no labels.
//
// Call it on every pass, before the metadata apply. It gives a patch after the object is made, and after any
// spec apply that held labels. If the spec manager has no Apply entry, the reason is [ReasonNotApplied].
func Split(object metav1.Object, m Managers) (Edit, error) {
	if m.Metadata == "" {
		m.Metadata = m.Spec + "-metadata"
	}
	if err := m.check(); err != nil {
		return Edit{}, err
	}
	l, err := open(object, append([]string{m.Spec, m.Metadata}, m.From...)...)
	if err != nil {
		return Edit{}, err
	}
	kept := make([]fieldpath.Path, len(m.SpecAnnotations))
	for i, key := range m.SpecAnnotations {
		kept[i] = annotationsPath.Child(fieldpath.Field(key))
	}
	l.migrate(m.Spec, m.From)
	// What the spec manager wrote by Update or patch was never part of an apply, and is not to be removed by one.
	applied := slices.DeleteFunc(l.of(m.Spec), func(e *entry) bool { return !e.applies() })
	l.move(applied, m.Metadata, func(fields *smd.Set) *smd.Set {
		return under(fields, labelsPath, annotationsPath).Difference(under(fields, kept...))
	})
	idle := because(ReasonUpToDate, "Manager %q has no applied labels or annotations to hand to %q.", m.Spec, m.Metadata)
	if len(applied) == 0 {
		idle = because(ReasonNotApplied, "Manager %q has no Apply entry to split. If Create or Update made the object, name that manager in From.", m.Spec)
	}
	return l.close(because(ReasonMoved, "Labels and annotations go to manager %q, and the rest to %q.", m.Metadata, m.Spec), idle)
}

func (m Managers) check() error {
	if err := checkHandOver(field.NewPath("Spec"), m.Spec, field.NewPath("From"), m.From...); err != nil {
		return err
	}
	if m.Metadata == m.Spec || slices.Contains(m.From, m.Metadata) {
		return badInput(field.Invalid(field.NewPath("Metadata"), m.Metadata, "must differ from Spec and from the managers in From"))
	}
	return checkManager(field.NewPath("Metadata"), m.Metadata)
}
