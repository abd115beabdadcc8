package trace

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// An End is how a run of a story has ended, without what depends on the way there.
type End struct {
	trace     *Trace
	objects   map[apiserver.Key]Fields
	deletions map[apiserver.Key][]int // the entries that began one, of a pod or a claim or by the operator

	// What differs between two undisturbed runs: values, and the kinds that have objects with random names.
	randomFields map[apiserver.Key][]string
	randomNames  map[string]bool
}

var (
	// incidentalPaths follow from the order in which revisions came. The mark of package children has
	// the generation of the owner at the last write.
	incidentalPaths = []string{
		"status.currentRevision", "status.updateRevision", "status.currentReplicas", "metadata.name", "metadata.generateName",
		"metadata.labels.controller-revision-hash", "metadata.labels.pod-template-hash", "metadata.annotations[reconcilekit/child]",
	}
	// incidentalValue matches times, UIDs and the numbers of revisions, also inside an annotation or a message.
	incidentalValue = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|-rev\d+`)
)

// histories are the kinds that record the way there. One of their objects counts only if it is left without an owner.
var histories = []string{"ControllerRevision", "ReplicaSet"}

// End takes note of the objects that a run has ended with.
func (t *Trace) End(objects []pass.Object, operator string) *End {
	end := &End{trace: t, objects: map[apiserver.Key]Fields{}, deletions: map[apiserver.Key][]int{}}
	for _, object := range objects {
		key, fields := stableKey(object), Fields{}
		switch isHistory := slices.Contains(histories, key.Kind.Kind); {
		case key.Kind.Kind == "Event", isHistory && len(object.GetOwnerReferences()) > 0:
			continue
		case !isHistory:
			fields = stableFields(object)
		}
		for name, n := key.Name, 2; end.objects[key] != nil; n++ {
			key.Name = name + " #" + strconv.Itoa(n)
		}
		end.objects[key] = fields
	}
	for i := range t.Entries {
		e := &t.Entries[i]
		begins := e.Old != nil && e.Old.GetDeletionTimestamp() == nil && (e.New == nil || e.New.GetDeletionTimestamp() != nil)
		if begins && (isCounted(e.Key) || e.User == operator && !slices.Contains(histories, e.Key.Kind.Kind)) {
			key := stableKey(e.Old)
			end.deletions[key] = append(end.deletions[key], i)
		}
	}
	return end
}

func isCounted(key apiserver.Key) bool {
	return key.Kind.Group == "" && (key.Kind.Kind == "Pod" || key.Kind.Kind == "PersistentVolumeClaim")
}

// stableKey has a star for the parts of a name that a server or a controller has numbered.
func stableKey(object pass.Object) apiserver.Key {
	key := apiserver.KeyOf(object)
	if prefix := object.GetGenerateName(); prefix != "" && object.GetLabels()["statefulset.kubernetes.io/pod-name"] == "" {
		key.Name = prefix + "*"
	}
	if metav1.GetControllerOfNoCopy(object) != nil || slices.Contains(histories, key.Kind.Kind) {
		key.Name = incidentalValue.ReplaceAllString(key.Name, "-*")
	}
	return key
}

func stableFields(object pass.Object) Fields {
	fields := FieldsOf(object)
	for path, value := range fields {
		if slices.Contains(incidentalPaths, path) {
			delete(fields, path)
		} else if strings.Count(value, "-") > 1 || strings.Contains(value, "-rev") { // this spares most values the slow search
			fields[path] = incidentalValue.ReplaceAllString(value, "*")
		}
	}
	return fields
}

// Expect returns the end that every run must have, given those of two undisturbed ones.
func Expect(first, second *End) *End {
	first.randomFields, first.randomNames = map[apiserver.Key][]string{}, map[string]bool{}
	for key, fields := range first.objects {
		if other := second.objects[key]; other != nil {
			first.randomFields[key] = fields.Differing(other)
		} else {
			first.randomNames[key.Kind.Kind] = true
		}
	}
	return first
}

// Compare says how another run's end differs, or returns "". It marks the entries of that run's trace that tell why.
func (want *End) Compare(got *End) string {
	var text strings.Builder
	for _, key := range slices.SortedFunc(maps.Keys(got.deletions), apiserver.Key.Compare) {
		entries, allowed := got.deletions[key], len(want.deletions[key])
		if len(entries) > allowed && (isCounted(key) || allowed == 0) && !want.randomNames[key.Kind.Kind] {
			e := &got.trace.Entries[entries[allowed]]
			e.Mark = text.Len() == 0 || e.Reason != ""
			fmt.Fprintf(&text, "\n  %s is deleted %s, and undisturbed %s: %s by %s", key, often(len(entries)), often(allowed), Describe(e.Call, nil), e.User)
		}
	}
	all := maps.Clone(want.objects)
	maps.Copy(all, got.objects)
	for _, key := range slices.SortedFunc(maps.Keys(all), apiserver.Key.Compare) {
		text.WriteString(want.compareObject(got, key))
	}
	return text.String()
}

func (want *End) compareObject(got *End, key apiserver.Key) string {
	wanted, have := want.objects[key], got.objects[key]
	switch {
	case (wanted == nil || have == nil) && want.randomNames[key.Kind.Kind] && want.count(key) == got.count(key):
		return ""
	case have == nil:
		return fmt.Sprintf("\n  %s is missing", key)
	case wanted == nil:
		return fmt.Sprintf("\n  %s exists, and undisturbed it does not", key)
	}
	paths := slices.DeleteFunc(wanted.Differing(have), func(path string) bool { return slices.Contains(want.randomFields[key], path) })
	if len(paths) == 0 {
		return ""
	}
	secrets := append(want.trace.Secrets(), got.trace.Secrets()...)
	return fmt.Sprintf("\n  %s differs (undisturbed -> here):%s", key, secrets.Differences(key, paths, wanted, have))
}

// count returns how many objects are of the key's kind.
func (want *End) count(of apiserver.Key) (n int) {
	for key := range want.objects {
		if key.Kind == of.Kind {
			n++
		}
	}
	return n
}

func often(n int) string {
	if words := []string{"never", "once", "twice"}; n < len(words) {
		return words[n]
	}
	return strconv.Itoa(n) + " times"
}
