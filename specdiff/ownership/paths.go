package ownership

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

var (
	metadataPath        = fieldpath.MustParse("metadata")
	labelsPath          = fieldpath.MustParse("metadata.labels")
	annotationsPath     = fieldpath.MustParse("metadata.annotations")
	ownerReferencesPath = fieldpath.MustParse("metadata.ownerReferences")
	finalizersPath      = fieldpath.MustParse("metadata.finalizers")
)

func parsePaths(texts []string) ([]fieldpath.Path, error) {
	where := field.NewPath("paths")
	if len(texts) == 0 {
		return nil, badInput(field.Required(where, `"." is the whole object`))
	}
	paths := make([]fieldpath.Path, len(texts))
	for i, text := range texts {
		var err error
		if paths[i], err = fieldpath.Parse(text); err != nil {
			return nil, badInput(field.Invalid(where.Index(i), text, err.Error()))
		}
		if slices.ContainsFunc(paths[i], isPosition) {
			return nil, badInput(field.Invalid(where.Index(i), text, byKeyAdvice))
		}
	}
	return paths, nil
}

const byKeyAdvice = "managedFields know no positions: name an item by its key, as in containers[name=app], or an atomic list whole"

func isPosition(step fieldpath.Step) bool { return step.Kind == fieldpath.Indexed }

// itemsAround returns the list items that enclose the members of set, and their key fields.
func itemsAround(set *smd.Set) *smd.Set {
	items := &smd.Set{}
	for element := range set.Children.All() {
		below := itemsAround(set.WithPrefix(element))
		if element.Key != nil {
			items.Members.Insert(element)
			for _, key := range *element.Key {
				below.Members.Insert(smd.FieldNameElement(key.Name))
			}
		}
		if !below.Empty() {
			*items.Children.Descend(element) = *below
		}
	}
	return items
}

func pathOf(elements smd.Path) fieldpath.Path {
	path := make(fieldpath.Path, len(elements))
	for i, element := range elements {
		path[i] = stepOf(element)
	}
	return path
}

func stepOf(element smd.PathElement) fieldpath.Step {
	switch {
	case element.FieldName != nil:
		return fieldpath.Field(*element.FieldName)
	case element.Value != nil:
		return fieldpath.Item(fieldpath.Key{Value: textOf(*element.Value)})
	case element.Key != nil:
		step := fieldpath.Item()
		for _, key := range *element.Key {
			step.Keys = append(step.Keys, fieldpath.Key{Name: key.Name, Value: textOf(key.Value)})
		}
		return step
	}
	return fieldpath.Index(*element.Index)
}

func textOf(v value.Value) string {
	if v.IsString() {
		return v.AsString()
	}
	text, _ := json.Marshal(v.Unstructured()) // it was read from JSON
	return string(text)
}
