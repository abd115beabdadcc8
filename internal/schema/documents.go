package schema

import (
	"fmt"
	"math"

	"github.com/reconcilekit/reconcilekit/internal/yamlfile"
)

const (
	// maxSchemaSize is above the size of any object that a cluster stores.
	maxSchemaSize = 4 << 20
	// maxAliasedBytes bounds the work on YAML aliases, each of which can cost as much as the whole file.
	maxAliasedBytes = 128 << 20
)

var errExpands = fmt.Errorf("has YAML aliases that expand to more than %d bytes", 2*maxSchemaSize)

// readDocuments returns the JSON value, or the YAML documents, of a file.
func readDocuments(file []byte) ([]any, error) {
	if len(file) > maxSchemaSize {
		return nil, fmt.Errorf("is larger than %d bytes", maxSchemaSize)
	}
	var documents []any
	room := 2 * maxSchemaSize
	for root, err := range yamlfile.Documents(file, maxAliasedBytes) {
		var document any
		if err == nil {
			err = root.Decode(&document)
		}
		if err != nil {
			return nil, fmt.Errorf("is not an object in JSON or YAML: %.300s", err.Error())
		}
		if documents = append(documents, fromYAML(document, &room)); room < 0 {
			return nil, errExpands
		}
	}
	return documents, nil
}

// fromYAML returns a decoded YAML value as JSON would decode, and takes its size from room.
func fromYAML(value any, room *int) any {
	if *room--; *room < 0 {
		return nil
	}
	switch v := value.(type) {
	case map[any]any:
		object := make(Object, len(v))
		for key, child := range v {
			object[Text(fromYAML(key, room))] = fromYAML(child, room)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = fromYAML(item, room)
		}
		return list
	case string:
		*room -= len(v)
	case int:
		return int64(v)
	case uint64:
		return float64(v)
	case float64:
		return Float(v)
	}
	return value
}

// Float returns a number as a tree holds it: an int64 if it is whole.
func Float(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return f
}
