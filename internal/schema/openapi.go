package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// maxOpenAPISize is above the size of any object that a cluster stores.
const maxOpenAPISize = 4 << 20

// OpenAPI holds the schemas of a custom resource, by version. A schema without a version is under "".
type OpenAPI map[string]Object

// ParseOpenAPI reads an openAPIV3Schema, the object that holds one, or a whole CustomResourceDefinition,
// as JSON or YAML.
func ParseOpenAPI(document []byte) (OpenAPI, error) {
	if len(document) > maxOpenAPISize {
		return nil, fmt.Errorf("is larger than %d bytes", maxOpenAPISize)
	}
	var root Object
	if utiljson.Unmarshal(document, &root) != nil {
		converted, err := yaml.YAMLToJSON(document)
		if err == nil {
			err = utiljson.Unmarshal(converted, &root)
		}
		if err != nil {
			return nil, fmt.Errorf("is not an object in JSON or YAML: %w", err)
		}
	}
	schemas := OpenAPI{}
	add := func(version string, candidate any) {
		if schema, _ := candidate.(Object); schema["type"] == "object" || schema["properties"] != nil {
			schemas[version] = schema
		}
	}
	add("", root)
	add("", root["openAPIV3Schema"])
	versions, _ := Lookup(root, "spec", "versions").([]any)
	for _, version := range versions {
		add(Text(Lookup(version, "name")), Lookup(version, "schema", "openAPIV3Schema"))
	}
	if len(schemas) == 0 {
		return nil, errors.New("is neither the openAPIV3Schema of an object nor a CustomResourceDefinition that has one")
	}
	return schemas, nil
}

// Refine returns t with what the schema for a version adds to it. The version may be unknown, and empty.
func (o OpenAPI) Refine(t *Type, version string) (*Type, error) {
	for name, schema := range o {
		if name == version || len(o) == 1 && (name == "" || version == "") {
			return refine(t, "", schema), nil
		}
	}
	if version == "" {
		return nil, errors.New("has several versions, and the object has no apiVersion to choose by: pass one version's openAPIV3Schema")
	}
	return nil, fmt.Errorf("has no schema for version %q", version)
}

func refine(t *Type, name string, schema Object) *Type {
	if t.Name != "" || schema == nil {
		return t // a built-in type knows more than its schema does
	}
	if t.Kind == Any {
		t = typeFor(schema)
	} else {
		t = t.clone()
	}
	switch t.Kind {
	case Struct:
		refineStruct(t, schema)
	case Map:
		values, _ := schema["additionalProperties"].(Object)
		t.Elem = refine(t.Elem, "", values)
		t.Atomic = schema["x-kubernetes-map-type"] == "atomic"
	case List:
		refineList(t, name, schema)
	}
	return t
}

var (
	kindsByType   = map[string]Kind{"string": String, "boolean": Bool, "integer": Number, "number": Number}
	kindsByFormat = map[string]Kind{"duration": Duration, "date-time": Time, "byte": Bytes}
)

func typeFor(schema Object) *Type {
	switch kind := Text(schema["type"]); {
	case schema["x-kubernetes-int-or-string"] == true && strings.Contains(Text(schema["pattern"]), "[KMGTPE]i"):
		return &Type{Kind: Quantity}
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
		return &Type{Kind: format, Loose: format == Duration, Sensitive: format == Bytes}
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
			f.Optional = f.Type.Kind == Struct && !IsPlainContainer(name)
		}
		if !f.ZeroIsSet { // a zero that is sent gets no default
			f.Default = property["default"]
		}
		t.put(&f)
	}
	if !isGoStruct {
		t.Loose = properties == nil || schema["x-kubernetes-preserve-unknown-fields"] == true
	}
	t.Atomic = schema["x-kubernetes-map-type"] == "atomic"
	t.Exact = properties["matchLabels"] != nil && properties["matchExpressions"] != nil
}

func refineList(t *Type, name string, schema Object) {
	items, _ := schema["items"].(Object)
	t.Elem = refine(t.Elem, "", items)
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
