package schema

import (
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// Definitions are the schemas that a file holds, one for each kind.
type Definitions []*Definition

// Definition holds the schemas of one custom resource.
type Definition struct {
	group, kind string            // empty for a schema without its CustomResourceDefinition
	versions    map[string]Object // and that is under the version ""
}

// ParseDefinitions reads an openAPIV3Schema, the object that holds one, or CustomResourceDefinitions: one, a
// List, or several documents among others. They may be JSON or YAML.
func ParseDefinitions(file []byte) (Definitions, error) {
	documents, err := readDocuments(file)
	if err != nil {
		return nil, err
	}
	var all Definitions
	for _, document := range documents {
		all = appendDefinitions(all, document)
	}
	if len(all) == 0 {
		return nil, errors.New("is neither the openAPIV3Schema of an object nor a CustomResourceDefinition that has one")
	}
	return all, nil
}

func appendDefinitions(all Definitions, document any) Definitions {
	items, isList := document.([]any)
	if strings.HasSuffix(Text(Lookup(document, "kind")), "List") {
		items, isList = Lookup(document, "items").([]any)
	}
	if isList {
		for _, item := range items {
			all = appendDefinitions(all, item)
		}
		return all
	}
	d := &Definition{group: Text(Lookup(document, "spec", "group")), kind: Text(Lookup(document, "spec", "names", "kind")), versions: map[string]Object{}}
	add := func(version string, candidate any) {
		if schema, _ := candidate.(Object); schema["type"] == "object" || schema["properties"] != nil {
			d.versions[version] = schema
		}
	}
	add("", document)
	add("", Lookup(document, "openAPIV3Schema"))
	versions, _ := Lookup(document, "spec", "versions").([]any)
	for _, version := range versions {
		add(Text(Lookup(version, "name")), Lookup(version, "schema", "openAPIV3Schema"))
	}
	if len(d.versions) == 0 {
		return all
	}
	return append(all, d)
}

// Pick returns the definition of an object's kind, and the version to use in it. A typed object often has no
// apiVersion and kind, and then goes by the name of its Go type, as it does in a Scheme.
func (all Definitions) Pick(apiVersion, kind, goName string) (_ *Definition, version string, err error) {
	group, version := SplitAPIVersion(apiVersion)
	named := kind
	if named == "" && (token.IsExported(goName) || len(all) > 1) {
		named = goName
	}
	var picked *Definition
	for _, d := range all {
		switch {
		case d.kind != "" && named != "" && !strings.EqualFold(d.kind, named), d.group != "" && apiVersion != "" && d.group != group:
		case picked == nil || picked.kind != "" && picked.group == d.group && picked.kind == d.kind:
			picked = d // of two for one kind the later counts, as it does when they are applied
		default:
			return nil, "", fmt.Errorf("describes %s, and the object has no apiVersion and kind to choose by", all)
		}
	}
	if picked == nil {
		wanted := strings.TrimSuffix(named+"."+group, ".")
		if kind == "" && goName != "" {
			wanted += " (the name of the Go type; set the object's apiVersion and kind if they differ)"
		}
		return nil, "", fmt.Errorf("describes %s, not %.300s", all, wanted)
	}
	version, err = picked.pickVersion(version)
	return picked, version, err
}

func (d *Definition) pickVersion(version string) (string, error) {
	if d.versions[version] != nil {
		return version, nil
	}
	for name := range d.versions {
		if len(d.versions) == 1 && (name == "" || version == "") {
			return name, nil
		}
	}
	if version == "" {
		return "", errors.New("has several versions, and the object has no apiVersion to choose by: pass one version's openAPIV3Schema")
	}
	return "", fmt.Errorf("has no schema for version %.100q", version)
}

// Refine returns t with what the schema of a version adds to it.
func (d *Definition) Refine(t *Type, version string) *Type { return refine(t, "", d.versions[version]) }

// String names the first few kinds.
func (all Definitions) String() string {
	const most = 5
	var names []string
	for _, d := range all[:min(len(all), most)] {
		names = append(names, fmt.Sprintf("%.100s.%.253s", d.kind, d.group))
	}
	if len(all) > most {
		names = append(names, fmt.Sprintf("%d more", len(all)-most))
	}
	return strings.Join(slices.Compact(names), ", ")
}
