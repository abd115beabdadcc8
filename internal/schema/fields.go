package schema

import (
	"reflect"
	"slices"
	"strings"
)

// This file reads a Go struct's fields as encoding/json does.

// maxEmbedding ends a struct that embeds a pointer to itself.
const maxEmbedding = 8

// goField is a field that JSON may show, with the struct that declares it.
type goField struct {
	reflect.StructField
	owner   reflect.Type
	name    string
	tagged  bool
	options []string
}

func (b builder) addFields(t *Type, goType reflect.Type) {
	byName := map[string][]goField{}
	for _, f := range goFields(goType, nil) {
		byName[f.name] = append(byName[f.name], f)
	}
	for _, namesakes := range byName {
		// The shallowest wins, then the one with a tag. A tie hides them all.
		rank := func(f goField) int {
			if f.tagged {
				return 2 * len(f.Index)
			}
			return 2*len(f.Index) + 1
		}
		slices.SortFunc(namesakes, func(a, b goField) int { return rank(a) - rank(b) })
		if len(namesakes) == 1 || rank(namesakes[0]) < rank(namesakes[1]) {
			t.put(b.field(namesakes[0]))
		}
	}
}

func goFields(owner reflect.Type, prefix []int) []goField {
	var fields []goField
	for i := range owner.NumField() {
		f := goField{StructField: owner.Field(i), owner: owner}
		tag := f.Tag.Get("json")
		words := strings.Split(tag, ",")
		f.name, f.tagged, f.options = words[0], words[0] != "", words[1:]
		f.Index = append(slices.Clone(prefix), i)
		target := pointee(f.Type)
		embedsStruct := f.Anonymous && target.Kind() == reflect.Struct
		switch {
		case tag == "-":
		case embedsStruct && !f.tagged:
			if len(f.Index) < maxEmbedding {
				fields = append(fields, goFields(target, f.Index)...)
			}
		case f.IsExported():
			if !f.tagged {
				f.name = f.Name
			}
			fields = append(fields, f)
		}
	}
	return fields
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func (b builder) field(source goField) *Field {
	f := &Field{
		Name:      source.name,
		Index:     source.Index,
		Type:      b.typeOf(source.Type),
		Nullable:  source.Type.Kind() == reflect.Pointer,
		OmitsZero: slices.Contains(source.options, "omitzero"),
	}
	omitsEmpty := slices.Contains(source.options, "omitempty")
	f.Required = !omitsEmpty && !f.OmitsZero
	if kind := f.Type.Kind; slices.Contains(source.options, "string") && (kind == String || kind == Bool || kind == Number) {
		f.Quoted, f.Type = true, &Type{Kind: String}
	}
	owner := builtinName(source.owner)
	if owner == "" && !f.Nullable {
		// JSON tells a nil list or map from an empty one, and the server stores only the second.
		kind := source.Type.Kind()
		sendsEmpty := !omitsEmpty && (kind == reflect.Slice || kind == reflect.Map)
		f.ZeroIsSet = f.Required || sendsEmpty
		f.KeepsZero = sendsEmpty || f.Type.Raw
	}
	applyMarkers(f, owner, source.Tag.Get("patchMergeKey"))
	// Rules of an inlined struct, such as a probe's handler, hold wherever it is inlined.
	for _, r := range tableRules()[tableName(owner)] {
		if len(r.path) == 1 && r.path[0].Name == f.Name {
			r.applyTo(f)
		}
	}
	return f
}

func applyMarkers(f *Field, owner, mergeKey string) {
	m, marked := markers[owner+"."+f.Name]
	if !marked && mergeKey != "" {
		m, marked = marker{keys: []string{mergeKey}}, true
	}
	if marked {
		m.applyTo(f)
	}
	if _, usual := usualLists[f.Type.Items().Name]; usual && !marked && owner != "" {
		f.Type = f.Type.clone()
		f.Type.Keys = nil // upstream chose not to key this one
	}
}
