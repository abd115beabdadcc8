package specdiff

import (
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// maxAnnotations leaves room below the server's limit for controllers that copy annotations and add their
// own: a Deployment just under it cannot create its ReplicaSet.
const maxAnnotations = apivalidation.TotalAnnotationSizeLimitB - 32<<10

// tracking is the state of the Track records of a live object.
type tracking struct {
	key         string
	annotations schema.Object
	stored      *record.Node // nil if it is missing or damaged
	wanted      *record.Node
	// blind is set where another owner's record is unreadable, so that nothing is known to be ours alone.
	blind bool
}

func annotationsOf(object any) schema.Object {
	annotations, _ := schema.Lookup(object, "metadata", "annotations").(schema.Object)
	return annotations
}

func isRecordKey(key string) bool { return strings.HasPrefix(key, record.KeyPrefix) }

// dropRecords removes records from a desired object that was copied from a live one.
func dropRecords(wish any) {
	maps.DeleteFunc(annotationsOf(wish), func(key string, _ any) bool { return isRecordKey(key) })
}

// readRecords reads the records on live, and returns root with what they say was set before.
func readRecords(root place, key string, wish, live any) (place, *tracking) {
	t := &tracking{key: key, annotations: annotationsOf(live), wanted: &record.Node{}}
	if wanted := recordOf(root, "", wish); wanted != nil {
		t.wanted = wanted
	}
	for _, name := range slices.Sorted(maps.Keys(t.annotations)) {
		if !isRecordKey(name) {
			continue
		}
		parsed, err := record.Parse(schema.Text(t.annotations[name]))
		switch {
		case name == key:
			t.stored, root.mine = parsed, parsed
		case err != nil:
			t.blind = t.blind || t.annotations[name] != ""
		default:
			root.theirs = append(root.theirs, parsed)
		}
	}
	if t.upToDate() {
		root.mine = nil
	}
	return root, t
}

func (t *tracking) upToDate() bool { return t.stored != nil && t.stored.Digest() == t.wanted.Digest() }

// keep leaves in the record what was set where removals are put off.
func (t *tracking) keep(before *record.Node, putOff []finding) {
	paths := make([][]string, len(putOff))
	for i, f := range putOff {
		for _, step := range f.path {
			if step.Kind == fieldpath.Indexed || step.Kind == fieldpath.Keyed && step.Keys[0].Name == "" {
				break
			}
			paths[i] = append(paths[i], recordName(step))
		}
	}
	t.wanted = t.wanted.Keep(before, paths)
}

func recordName(step fieldpath.Step) string {
	if step.Kind == fieldpath.Named {
		return step.Name
	}
	item, keys := schema.Object{}, []string(nil)
	for _, key := range step.Keys {
		item[key.Name], keys = key.Value, append(keys, key.Name)
	}
	return keyOf(schema.Untyped, item, keys)
}

// write returns the merged object with the wanted record, and that as a change.
func (t *tracking) write(merged any) (any, Change, error) {
	change := Change{Kind: RecordOnly, Path: Path(fieldpath.Path{
		fieldpath.Field("metadata"), fieldpath.Field("annotations"), fieldpath.Field(t.key),
	}.String())}
	text, err := record.Format(t.wanted)
	if err != nil {
		return nil, change, invalid(string(change.Path), "%v; Ignore the largest map or list, or use Exact there", err)
	}
	object, _ := merged.(schema.Object)
	object = tree.With(object, text, "metadata", "annotations", t.key)
	size := 0
	for key, value := range annotationsOf(object) {
		size += len(key) + len(schema.Text(value))
	}
	if size > maxAnnotations {
		return nil, change, invalid("metadata.annotations", "would take %d bytes with the record, which leaves too little room below the limit of %d",
			size, apivalidation.TotalAnnotationSizeLimitB)
	}
	return object, change, nil
}
