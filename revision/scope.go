package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// scopeOf checks the paths of c against its type, and against its two canonical trees where there is no type.
func scopeOf(c Change, t *schema.Type, current, desired any) (scope, *field.Error) {
	onlyPath := field.NewPath("Only")
	only, err := parsePaths(onlyPath, c.Only, t)
	if err != nil {
		return scope{}, err
	}
	for i, path := range only {
		if !declares(t, path) && !has(current, path) && !has(desired, path) {
			return scope{}, field.Invalid(onlyPath.Index(i), c.Only[i], "neither Current nor Desired has it, and no Go type declares it")
		}
	}
	if len(only) == 0 {
		only = []fieldpath.Path{{}}
	}
	ignore, err := parsePaths(field.NewPath("Ignore"), c.Ignore, t)
	return scope{only: only, ignore: ignore}, err
}

func parsePaths(where *field.Path, texts []string, t *schema.Type) ([]fieldpath.Path, *field.Error) {
	paths := make([]fieldpath.Path, len(texts))
	for i, text := range texts {
		path, err := fieldpath.Parse(text)
		if err == nil {
			_, err = t.Resolve(path)
		}
		if err != nil {
			return nil, field.Invalid(where.Index(i), text, err.Error())
		}
		paths[i] = path
	}
	return paths, nil
}

// declares reports whether t has the path without entering untyped content.
func declares(t *schema.Type, path fieldpath.Path) bool {
	switch {
	case len(path) == 0:
		return true
	case t.Kind == schema.Any, t.Kind == schema.Map && t.Elem.Kind == schema.Any:
		return false
	case t.Kind == schema.Struct && path[0].Kind == fieldpath.Wildcard:
		return slices.ContainsFunc(t.Fields, func(f *schema.Field) bool { return declares(f.Type, path[1:]) })
	}
	child, err := t.Resolve(path[:1])
	return err == nil && declares(child, path[1:])
}

// has reports whether the path selects anything in a canonical tree.
func has(tree any, path fieldpath.Path) bool {
	if len(path) == 0 {
		return true
	}
	switch node := tree.(type) {
	case map[string]any:
		for name, member := range node {
			if path[0].Selects(fieldpath.Field(name)) && has(member, path[1:]) {
				return true
			}
		}
	case []any:
		for i, item := range node {
			if picks(path[0], i, item) && has(item, path[1:]) {
				return true
			}
		}
	}
	return false
}
