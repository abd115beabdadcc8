package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// maxAnnotations leaves room below the server's limit for controllers that copy annotations and add their
// own: a Deployment just under it cannot create its ReplicaSet.
const maxAnnotations = apivalidation.TotalAnnotationSizeLimitB - 32<<10

// Records are the annotations of Track on a live object.
type Records struct {
	Key    string
	Exists bool // ours is there, though it may be damaged
	Others []Other
	// OtherIsUnreadable is set where another owner's record is, so that nothing is known to be ours alone.
	OtherIsUnreadable bool

	text   string
	mapsAt record.Maps
}

// IsRecordKey reports whether an annotation holds some owner's record.
func IsRecordKey(key string) bool { return strings.HasPrefix(key, record.KeyPrefix) }

// DropRecords removes records from a desired tree that was copied from a live object.
func DropRecords(desired any) {
	object, _ := desired.(schema.Object)
	metadata, _ := object["metadata"].(schema.Object) // one that is deferred has none
	annotations, _ := metadata["annotations"].(schema.Object)
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return IsRecordKey(key) })
}

// ReadRecords reads the other owners' records among an object's annotations, and finds the one under key.
func ReadRecords(annotations map[string]string, key string, mapsAt record.Maps) *Records {
	r := &Records{Key: key, mapsAt: mapsAt}
	r.text, r.Exists = annotations[key]
	for name, text := range annotations {
		if !IsRecordKey(name) || name == key {
			continue
		}
		if parsed, err := record.Open(text, mapsAt); err == nil {
			r.Others = append(r.Others, Other{strings.TrimPrefix(name, record.KeyPrefix), parsed, name < key})
		} else {
			r.OtherIsUnreadable = r.OtherIsUnreadable || text != ""
		}
	}
	slices.SortFunc(r.Others, func(a, b Other) int { return strings.Compare(a.Owner, b.Owner) })
	return r
}

// Stored returns our own record, or nil if it is missing or damaged.
func (r *Records) Stored() *record.Node {
	stored, _ := record.Open(r.text, r.mapsAt)
	return stored
}

// HasDigest reports whether our own record is intact, and has the paths of that digest.
func (r *Records) HasDigest(digest uint64) bool { return record.HasDigest(r.text, digest) }

// Path returns the path of our record.
func (r *Records) Path() fieldpath.Path {
	return fieldpath.Path{fieldpath.Field("metadata"), fieldpath.Field("annotations"), fieldpath.Field(r.Key)}
}

// Write returns an object with wanted as our record.
func (r *Records) Write(object any, wanted *record.Node) (any, *tree.Error) {
	text, err := record.Store(wanted, func(path []string) bool {
		_, isMap := schema.Lookup(object, path...).(schema.Object)
		return isMap
	})
	if err != nil {
		return nil, &tree.Error{Path: r.Path(), Detail: err.Error() + "; Ignore the list, or the map of objects, that has most members"}
	}
	object = tree.With(object, text, "metadata", "annotations", r.Key)
	return object, checkRoom(object)
}

// checkRoom returns an error if an object's annotations, with its record, come too near the server's limit.
func checkRoom(object any) *tree.Error {
	annotations, _ := schema.Lookup(object, "metadata", "annotations").(schema.Object)
	size := 0
	for key, value := range annotations {
		size += len(key) + len(schema.Text(value))
	}
	if size <= maxAnnotations {
		return nil
	}
	return &tree.Error{Path: fieldpath.MustParse("metadata.annotations"), Detail: fmt.Sprintf(
		"would take %d bytes with the record, which leaves too little room below the limit of %d", size, apivalidation.TotalAnnotationSizeLimitB)}
}
