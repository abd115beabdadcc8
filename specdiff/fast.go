package specdiff

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// surelyMatches is the fast path, for the usual reconcile in which nothing has changed. It reads the arguments
// in place. It says true only where the walker would find nothing; false means no more than "ask the walker".
func (s *settings) surelyMatches(desired, live any) bool {
	if s.manager != "" || s.previous != nil && s.recordKey == "" || isNil(desired) || isNil(live) {
		return false
	}
	ignores, ok := s.ignores()
	if !ok {
		return false
	}
	if d, isObject, isUnstructured := contentOf(desired); isUnstructured {
		l, liveIsObject, ok := contentOf(live)
		return ok && s.treesSurelyMatch(d, l, isObject || liveIsObject, ignores)
	}
	d, l := reflect.Indirect(reflect.ValueOf(desired)), reflect.Indirect(reflect.ValueOf(live))
	if d.Type() != l.Type() || d.Kind() != reflect.Struct && d.Kind() != reflect.Slice && d.Kind() != reflect.Map {
		return false
	}
	shape, err := s.shapeOf(d.Type(), false, "")
	if err != nil || s.checkRules(shape.root) != nil {
		return false
	}
	scan := typedScan{s.newScan()}
	digest, ok := scan.value(shape.plan(), d, l, ignores)
	if !ok || !scan.tracking {
		return ok
	}
	object, ok := live.(metav1.Object)
	return ok && shape.root.Resource && record.Holds(object.GetAnnotations()[s.recordKey], digest)
}

func (s *settings) treesSurelyMatch(desired, live schema.Object, isObject bool, ignores cursor) bool {
	apiVersion, kind := typeMeta(live)
	if ownVersion, ownKind := typeMeta(desired); ownVersion != apiVersion || ownKind != kind {
		return false
	}
	if isObject = isObject || hasKind(live); !isObject && (kind != "" || desired["metadata"] != nil || live["metadata"] != nil) {
		return false // the walker works out whether it is an object
	}
	shape, err := s.shapeOf(schema.GoType(apiVersion, kind), isObject, apiVersion)
	if err != nil || s.checkRules(shape.root) != nil {
		return false
	}
	scan := treeScan{scan: s.newScan()}
	digest, ok := scan.object(shape.root, desired, live, usual.within(shape.root), ignores, nil)
	return ok && (!scan.tracking || shape.root.Resource && record.Holds(schema.Text(annotationsOf(live)[s.recordKey]), digest))
}

// membersDigest takes, the slow way, the digest of a list whose items are recorded by their content.
func membersDigest(t *schema.Type, tolerance tolerance, desired any) (uint64, bool) {
	at := place{field: schema.Member, typ: t, tolerance: tolerance}
	value, err := tree.From(desired, tree.Reading{})
	if err == nil {
		value, err = tree.Wish(at.typ, value, tree.Wishing{})
	}
	if err != nil {
		return 0, false
	}
	return recordOf(at, "", value).Digest(), true
}

// cursor says which Ignore rules lead through a place. It is the fast path's stand-in for a place.
type cursor struct {
	rules uint64 // a bit for each
	depth int
}

// ignores returns the cursor at the root, unless there is a rule that the fast path does not follow.
func (s *settings) ignores() (root cursor, ok bool) {
	for i := range s.rules {
		switch r := &s.rules[i]; {
		case r.effect == allowing && s.recordKey == "": // what matches without it matches with it
		case r.effect == ignoring && len(r.path) > 0 && i < 64:
			root.rules |= 1 << i
		default:
			return root, false
		}
	}
	return root, true
}

// scan is what the fast paths share. Beside its answer each of their methods returns the digest of the record
// that the desired value would have, so that Track costs no second pass.
type scan struct {
	rules    []rule
	tracking bool
}

func (s *settings) newScan() scan { return scan{rules: s.rules, tracking: s.recordKey != ""} }

// field moves a cursor to a field or map key.
func (s *scan) field(c cursor, name string) (next cursor, ignored bool) {
	if c.rules != 0 {
		next, ignored, _ = s.advance(c, func(step *fieldpath.Step) (bool, bool) {
			return step.Kind == fieldpath.Named && step.Name == name, true
		})
	}
	return next, ignored
}

// item moves a cursor to the list item whose only key has that value. For other ways to pick items it gives up.
func (s *scan) item(c cursor, keys []string, value string, closed bool) (next cursor, ignored, ok bool) {
	if c.rules == 0 {
		return c, false, true
	}
	next, ignored, ok = s.advance(c, func(step *fieldpath.Step) (bool, bool) {
		plain := len(keys) == 1 && len(step.Keys) == 1 && step.Keys[0].Name == keys[0] && step.Index == 0
		return plain && step.Keys[0].Value == value, plain
	})
	return next, ignored, ok && (!ignored || !closed) && (!s.tracking || keys != nil)
}

func (s *scan) advance(c cursor, leadsThere func(*fieldpath.Step) (leads, known bool)) (next cursor, ignored, ok bool) {
	next.depth = c.depth + 1
	for i := range min(len(s.rules), 64) {
		if c.rules&(1<<i) == 0 {
			continue
		}
		path := s.rules[i].path
		leads, known := true, true
		if path[c.depth].Kind != fieldpath.Wildcard {
			leads, known = leadsThere(&path[c.depth])
		}
		switch {
		case !known:
			return next, false, false
		case leads && len(path) == next.depth:
			ignored = true
		case leads:
			next.rules |= 1 << i
		}
	}
	return next, ignored, true
}
