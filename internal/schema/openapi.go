package schema

import (
	"slices"
	"strings"
)

// refine returns t with what an OpenAPI schema adds to it.
func refine(t *Type, name string, schema Object) *Type {
	holdsAnything := t.Raw
	switch {
	case schema == nil:
		return t
	case t.Name != "": // a built-in type knows more than its schema does, apart from the rules
		return withTransitions(t, schema)
	case t.Kind == Any:
		t = typeFor(schema)
	default:
		t = t.clone()
	}
	t.transitions = transitionsOf(schema)
	t.Raw = schema["x-kubernetes-preserve-unknown-fields"] == true
	switch t.Kind {
	case Struct:
		refineStruct(t, schema)
		t.Loose = t.Loose || holdsAnything
	case Map:
		values, _ := schema["additionalProperties"].(Object)
		t.Elem = refine(t.Elem, "", values)
		t.Atomic = schema["x-kubernetes-map-type"] == "atomic"
	case List:
		refineList(t, name, schema)
	}
	return t
}

// withTransitions returns t with nothing but the schema's transition rules and declared defaults added, at any depth.
func withTransitions(t *Type, schema Object) *Type {
	if schema == nil {
		return t
	}
	refined := t.clone()
	refined.transitions = transitionsOf(schema)
	changed := refined.transitions != nil
	if t.Elem != nil {
		elem, isList := schema["items"].(Object)
		if !isList {
			elem, _ = schema["additionalProperties"].(Object)
		}
		refined.Elem = withTransitions(t.Elem, elem)
		changed = changed || refined.Elem != t.Elem
	}
	for _, shared := range t.Fields {
		property, _ := Lookup(schema, "properties", shared.Name).(Object)
		f := *shared
		f.Declared = property["default"]
		if f.Type = withTransitions(f.Type, property); f.Type != shared.Type || f.Declared != nil {
			refined.put(&f)
			changed = true
		}
	}
	if !changed {
		return t
	}
	return refined
}

var (
	kindsByType   = map[string]Kind{"string": String, "boolean": Bool, "integer": Number, "number": Number}
	kindsByFormat = map[string]Kind{"duration": Duration, "date-time": Time, "byte": Bytes}
)

func typeFor(schema Object) *Type {
	switch kind := Text(schema["type"]); {
	case schema["x-kubernetes-int-or-string"] == true && strings.Contains(Text(schema["pattern"]), "[KMGTPE]i"):
		return &Type{Kind: Quantity, Loose: strings.Contains(Text(schema["pattern"]), "%")}
	case schema["x-kubernetes-int-or-string"] == true:
		return &Type{Kind: IntOrString}
	case kind == "array":
		return untypedList.clone()
	case schema["properties"] != nil:
		return &Type{Kind: Struct}
	case kind == "object" && schema["additionalProperties"] != nil:
		return &Type{Kind: Map, Elem: Untyped}
	case kind == "string" && kindsByFormat[Text(schema["format"])] != Any:
		format := kindsByFormat[Text(schema["format"])]
		return &Type{Kind: format, Loose: format != Bytes, Sensitive: format == Bytes}
	default:
		return &Type{Kind: kindsByType[kind]}
	}
}

func refineStruct(t *Type, schema Object) {
	properties, _ := schema["properties"].(Object)
	required, _ := schema["required"].([]any)
	isGoStruct := len(t.Fields) > 0 && !t.Loose
	for name, property := range properties {
		property, _ := property.(Object)
		f := Field{Name: name, Type: Untyped, KeepsZero: true, Required: slices.Contains(required, any(name))}
		known := t.Field(name)
		switch {
		case known != nil:
			f = *known
		case isGoStruct:
			continue
		}
		f.Type = refine(f.Type, name, property)
		if known == nil {
			f.Nullable = f.Type.Kind == Struct && !IsPlainContainer(name)
		}
		f.KeepsNull = f.KeepsNull || known == nil && property["nullable"] == true
		if !f.ZeroIsSet || f.KeepsZero { // a zero that is sent gets no default, but a null does
			f.Default = property["default"]
		}
		t.put(&f)
	}
	if !isGoStruct {
		// An embedded resource has a kind and metadata that its schema need not name.
		t.Loose = properties == nil || schema["x-kubernetes-preserve-unknown-fields"] == true || schema["x-kubernetes-embedded-resource"] == true
	}
	t.Atomic = schema["x-kubernetes-map-type"] == "atomic"
	t.Exact = properties["matchLabels"] != nil && properties["matchExpressions"] != nil
}

func refineList(t *Type, name string, schema Object) {
	items, _ := schema["items"].(Object)
	t.Elem, t.NullItems = refine(t.Elem, "", items), items["nullable"] == true
	switch schema["x-kubernetes-list-type"] {
	case "map":
		keys, _ := schema["x-kubernetes-list-map-keys"].([]any)
		t.Keys = nil
		for _, key := range keys {
			t.Keys = append(t.Keys, Text(key))
		}
		t.Atomic, t.Order = false, OrderOfKeyed(name, t)
	case "set":
		t.Keys, t.Atomic, t.Order = nil, false, Unordered
	}
}
