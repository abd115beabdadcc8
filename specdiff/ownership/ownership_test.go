package ownership_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

type entries = []metav1.ManagedFieldsEntry

// entry reads "manager Operation [apiVersion [subresource]]", and fields as YAML.
func entry(header, fields string) metav1.ManagedFieldsEntry {
	words := append(strings.Fields(header), "", "")
	e := metav1.ManagedFieldsEntry{
		Manager: words[0], Operation: metav1.ManagedFieldsOperationType(words[1]), APIVersion: words[2], Subresource: words[3],
		FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
	}
	if e.APIVersion == "" {
		e.APIVersion = "v1"
	}
	text, err := yaml.YAMLToJSON([]byte(fields))
	if err != nil {
		panic(err)
	}
	_ = e.FieldsV1.UnmarshalJSON(text)
	return e
}

func at(second int64, e metav1.ManagedFieldsEntry) metav1.ManagedFieldsEntry {
	time := metav1.Unix(second, 0)
	e.Time = &time
	return e
}

func objectWith(managed ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{ResourceVersion: "7", ManagedFields: managed}
}

func patched(t testing.TB, edit ownership.Edit) *metav1.ObjectMeta {
	t.Helper()
	require.Equal(t, types.MergePatchType, edit.PatchType)
	var patch metav1.PartialObjectMetadata
	require.NoError(t, json.Unmarshal(edit.Patch, &patch))
	return &patch.ObjectMeta
}

type operation = func(metav1.Object) (ownership.Edit, error)

func drop(manager string, paths ...string) operation {
	return func(o metav1.Object) (ownership.Edit, error) { return ownership.Drop(o, manager, paths...) }
}

func move(from, to string, paths ...string) operation {
	return func(o metav1.Object) (ownership.Edit, error) { return ownership.Move(o, from, to, paths...) }
}

func migrate(to string, from ...string) operation {
	return func(o metav1.Object) (ownership.Edit, error) { return ownership.Migrate(o, to, from...) }
}

func split(m ownership.Managers) operation {
	return func(o metav1.Object) (ownership.Edit, error) { return ownership.Split(o, m) }
}

func repair(manager, apiVersion string) operation {
	return func(o metav1.Object) (ownership.Edit, error) { return ownership.Repair(o, manager, apiVersion) }
}

const (
	x, y, xy   = `{f:x: {}}`, `{f:y: {}}`, `{f:x: {}, f:y: {}}`
	seed       = `{f:metadata: {f:name: {}}}`
	label      = `{f:metadata: {f:labels: {f:a: {}}}}`
	labelAndX  = `{f:metadata: {f:labels: {f:a: {}}}, f:x: {}}`
	finalizer  = `{f:metadata: {f:finalizers: {.: {}, 'v:"a.io/b"': {}}}}`
	ownerRef   = `{f:metadata: {f:ownerReferences: {'k:{"uid":"1"}': {}}}}`
	item       = `{f:l: {'k:{"name":"app"}': {.: {}, f:name: {}, f:image: {}}}}`
	bareItem   = `{f:l: {'k:{"name":"app"}': {.: {}, f:name: {}}}}`
	ports      = `{f:p: {'k:{"port":53,"protocol":"TCP"}': {}, 'k:{"port":53,"protocol":"UDP"}': {}, 'k:{"port":80,"protocol":"TCP"}': {}}}`
	annotated  = `{f:metadata: {f:annotations: {f:a.io/b: {}, 'f:*': {}, f:note: {}}, f:labels: {f:a: {}}}, f:x: {}}`
	unreadable = `{no-colon: {}}`
)

func TestEdits(t *testing.T) {
	op := ownership.Managers{Spec: "op"}
	for _, test := range []struct {
		why    string
		edit   operation
		before entries
		after  entries // nil for no patch
		left   []string
		idle   ownership.Reason // once there is no patch; UpToDate if empty
	}{
		{why: "drop a field", edit: drop("a", "x"), before: entries{entry("a Apply", xy)}, after: entries{entry("a Apply", y)}},
		{why: "drop what is not owned", edit: drop("a", "y"), before: entries{entry("a Apply", x), entry("b Apply", y)}},
		{
			why: "a name stands for Apply and Update, but for no subresource", edit: drop("a", "x"),
			before: entries{entry("a Apply", xy), entry("a Update", x), entry("a Update v1 status", x)},
			after:  entries{entry("a Apply", y), entry("a Update v1 status", x)},
		},
		{why: "an empty list would invite before-first-apply", edit: drop("a", "."), before: entries{entry("a Update", xy)}, after: entries{entry("a Apply", seed)}},
		{why: "a part of a key selects", edit: drop("a", "p[port=53]"), before: entries{entry("a Apply", ports)}, after: entries{entry("a Apply", `{f:p: {'k:{"port":80,"protocol":"TCP"}': {}}}`)}},
		{why: "a member of a set", edit: drop("a", "metadata.finalizers[=a.io/b]"), before: entries{entry("a Update", finalizer)}, after: entries{entry("a Update", `{f:metadata: {f:finalizers: {}}}`)}},
		{why: "every item", edit: drop("a", "l[*].image"), before: entries{entry("a Apply", item)}, after: entries{entry("a Apply", bareItem)}},
		{why: "an item's key stays with its fields", edit: drop("a", "l[name=app].name"), before: entries{entry("a Apply", item)}, idle: ownership.ReasonIndivisible},
		{why: "an atomic value is not divided", edit: drop("a", "x.inside"), before: entries{entry("a Apply", x)}, idle: ownership.ReasonIndivisible},
		{why: "nor is an atomic list", edit: drop("a", "x[key=a].value"), before: entries{entry("a Apply", x)}, idle: ownership.ReasonIndivisible},
		{why: "nor by a move", edit: move("a", "b", "x[key=a]"), before: entries{entry("a Apply", x)}, idle: ownership.ReasonIndivisible},
		{why: "what the receiver owns a part of is not atomic", edit: move("a", "b", "l[name=app]"), before: entries{entry("a Update", `{f:l: {}}`), entry("b Apply", item)}},
		{why: "a move from Update to Apply", edit: move("a", "a", "x"), before: entries{entry("a Update", x)}, after: entries{entry("a Apply", x)}},
		{
			why: "the server would keep only the last of two entries", edit: drop("a", "z"),
			before: entries{entry("a Apply", x), entry("a Apply", `{f:y: {}, f:z: {}}`)}, after: entries{entry("a Apply", xy)},
		},
		{
			why: "other entries are not read or rewritten", edit: drop("a", "x"),
			before: entries{at(1, entry("b Update", unreadable)), entry("a Apply", x)}, after: entries{at(1, entry("b Update", unreadable))},
		},

		{why: "move to a new manager", edit: move("a", "b", "x"), before: entries{at(1, entry("a Update", xy))}, after: entries{at(1, entry("a Update", y)), at(1, entry("b Apply", x))}},
		{why: "move to one that applies", edit: move("a", "b", "x"), before: entries{entry("a Apply", x), entry("b Apply", y)}, after: entries{entry("b Apply", xy)}},
		{why: "move to one that already shares it", edit: move("a", "b", "x"), before: entries{entry("a Apply", x), entry("b Apply", x)}, after: entries{entry("b Apply", x)}},
		{why: "the seed gives way", edit: move("a", "b", "x"), before: entries{entry("a Apply", x), entry("b Apply", seed)}, after: entries{entry("b Apply", x)}},
		{
			why: "the receiver's status entry is another one", edit: move("a", "b", "x"),
			before: entries{entry("a Apply", x), entry("b Apply v1 status", y)}, after: entries{entry("b Apply v1 status", y), entry("b Apply", x)},
		},
		{why: "a field brings its item and key along", edit: move("a", "b", "l[name=app].image"), before: entries{entry("a Apply", item)}, after: entries{entry("a Apply", bareItem), entry("b Apply", item)}},
		{
			why: "but nothing that the giver did not own", edit: move("a", "b", "l[*].image"),
			before: entries{entry("a Update", `{f:l: {'k:{"name":"app"}': {f:image: {}}}}`)},
			after:  entries{entry("b Apply", `{f:l: {'k:{"name":"app"}': {f:image: {}}}}`)},
		},
		{why: "a whole item leaves", edit: move("a", "b", "l[name=app]"), before: entries{entry("a Apply", item)}, after: entries{entry("b Apply", item)}},

		{why: "from Update to Apply under one name", edit: migrate("a", "a"), before: entries{entry("a Apply", x), entry("a Update", xy)}, after: entries{entry("a Apply", xy)}},
		{
			why: "from several, and from nobody else", edit: migrate("op", "a", "b"),
			before: entries{entry("a Update", x), entry("b Apply", y), entry("c Update", y)}, after: entries{entry("c Update", y), entry("op Apply", xy)},
		},
		{why: "a finalizer from Update stays", edit: migrate("op", "a"), before: entries{entry("a Update", finalizer)}},
		{why: "an owner reference stays", edit: migrate("op", "a"), before: entries{entry("a Update", ownerRef)}},
		{why: "also one that was applied", edit: migrate("op", "a"), before: entries{entry("a Apply", ownerRef)}},
		{why: "a finalizer that was applied moves", edit: migrate("op", "a"), before: entries{entry("a Apply", finalizer)}, after: entries{entry("op Apply", finalizer)}},
		{why: "another version does not move", edit: migrate("op", "a"), before: entries{entry("op Apply v2", y), entry("a Update", x)}, left: []string{"x"}},
		{
			why: "but its metadata does", edit: migrate("op", "a"), left: []string{"x"},
			before: entries{entry("op Apply v2", y), entry("a Update", labelAndX)},
			after:  entries{entry("op Apply v2", `{f:metadata: {f:labels: {f:a: {}}}, f:y: {}}`), entry("a Update", x)},
		},
		{
			why: "the latest version wins", edit: migrate("op", "a"), left: []string{"y"},
			before: entries{at(2, entry("a Update v2", x)), at(1, entry("a Update v1", y))},
			after:  entries{at(1, entry("a Update v1", y)), at(2, entry("op Apply v2", x))},
		},
		{
			why: "an entry with only metadata can change its version", edit: migrate("op", "a"),
			before: entries{entry("op Apply v2", label), entry("a Update", x)}, after: entries{entry("op Apply", labelAndX)},
		},
		{
			why: "but does not without need", edit: migrate("op", "a"),
			before: entries{entry("op Apply v2", seed), entry("a Update", label)}, after: entries{entry("op Apply v2", label)},
		},

		{why: "split", edit: split(op), before: entries{entry("op Apply", labelAndX)}, after: entries{entry("op Apply", x), entry("op-metadata Apply", label)}},
		{
			why: "chosen annotations stay, and their keys are text", before: entries{entry("op Apply", annotated)},
			edit: split(ownership.Managers{Spec: "op", Metadata: "meta", SpecAnnotations: []string{"a.io/b", "*"}}),
			after: entries{
				entry("op Apply", `{f:metadata: {f:annotations: {f:a.io/b: {}, 'f:*': {}}}, f:x: {}}`),
				entry("meta Apply", `{f:metadata: {f:annotations: {f:note: {}}, f:labels: {f:a: {}}}}`),
			},
		},
		{why: "an object made by Create has nothing to split", edit: split(op), before: entries{entry("op Update", labelAndX)}, idle: ownership.ReasonNotApplied},
		{why: "nor has a manager that is not there", edit: split(op), before: entries{entry("other Apply", labelAndX)}, idle: ownership.ReasonNotApplied},
		{why: "a label that the spec manager patched is not taken", edit: split(op), before: entries{entry("op Apply", x), entry("op Update", label)}},
		{why: "nor are a pod template's labels, or finalizers", edit: split(op), before: entries{entry("op Apply", `{f:metadata: {f:finalizers: {}}, f:spec: {f:template: `+label+`}}`)}},
		{
			why: "migrate and split in one patch", edit: split(ownership.Managers{Spec: "op", From: []string{"manager"}}),
			before: entries{entry("manager Update", labelAndX)}, after: entries{entry("op Apply", x), entry("op-metadata Apply", label)},
		},

		{why: "a sound list needs no repair", edit: repair("op", "v1"), before: entries{entry("a Update", x)}},
		{why: "before-first-apply goes", edit: repair("op", "v1"), before: entries{entry("op Apply", x), entry("before-first-apply Update", xy)}, after: entries{entry("op Apply", x)}},
		{why: "and leaves no empty list", edit: repair("op", "apps/v1"), before: entries{entry("before-first-apply Update", xy)}, after: entries{entry("op Apply apps/v1", seed)}},
	} {
		t.Run(test.why, func(t *testing.T) {
			object := objectWith(test.before...)
			edit, err := test.edit(object)
			require.NoError(t, err)
			require.Equal(t, test.left, edit.Left)
			if test.after != nil {
				want, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": "7", "managedFields": test.after}})
				require.NoError(t, err)
				require.JSONEq(t, string(want), string(edit.Patch))
				require.Contains(t, []ownership.Reason{ownership.ReasonMoved, ownership.ReasonDropped}, edit.Reason)

				edit, err = test.edit(patched(t, edit))
				require.NoError(t, err)
			}
			require.Nil(t, edit.Patch)
			if test.left != nil {
				test.idle = ownership.ReasonOtherAPIVersion
			}
			require.Equal(t, cmp.Or(test.idle, ownership.ReasonUpToDate), edit.Reason)
		})
	}
}

func TestMessagesSayWhatHappened(t *testing.T) {
	object := objectWith(entry("a Update", `{f:l: {.: {}, 'k:{"name":"app"}': {}}, f:x: {}, f:y: {}}`))
	for _, test := range []struct {
		why  string
		edit operation
		want string
	}{
		{"one path of two is stuck", drop("a", "x[key=a]", "y"), `Manager "a" gives up y. The list, item or struct around x[key=a] can only be given up whole.`},
		{"a list that loses its last item was not atomic", drop("a", "l[name=app]"), `Manager "a" gives up l[name=app].`},
		{"nothing to drop", drop("a", "z"), `Manager "a" does not own z.`},
		{"nobody owns what should move", move("a", "b", "z"), `Manager "a" has nothing at z to hand to "b".`},
	} {
		edit, err := test.edit(object)
		require.NoError(t, err, test.why)
		require.Equal(t, test.want, edit.Message, test.why)
	}
}

func TestRepairSeedsOnlyAListThatIsReallyEmpty(t *testing.T) {
	edit, err := ownership.Repair(objectWith(), `o"p`, "apps/v1")
	require.NoError(t, err)
	require.Equal(t, ownership.ReasonRepaired, edit.Reason)
	require.Equal(t, types.JSONPatchType, edit.PatchType)
	require.JSONEq(t, `[
		{"op": "test", "path": "/metadata/managedFields", "value": null},
		{"op": "add", "path": "/metadata/managedFields", "value": [
			{"manager": "o\"p", "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:name": {}}}}]},
		{"op": "replace", "path": "/metadata/resourceVersion", "value": "7"}]`, string(edit.Patch))
}

func TestOwners(t *testing.T) {
	object := objectWith(
		entry("op Apply", `{f:spec: {f:replicas: {}, f:selector: {}, f:resources: {}, f:l: {'k:{"name":"app"}': {.: {}, f:image: {}}}}}`),
		entry("hpa Update v1 scale", `{f:spec: {f:replicas: {}}}`),
		entry("edit Update", `{f:metadata: {f:annotations: {}}, f:spec: {f:resources: {f:cpu: {}}, f:old: {'i:0': {}}}}`),
		metav1.ManagedFieldsEntry{Manager: "empty", Operation: "Update", APIVersion: "v1", FieldsType: "FieldsV1"},
	)
	for _, test := range []struct{ why, path, want string }{
		{"shared, sorted and with the subresource", "spec.replicas", "[{hpa Update scale v1} {op Apply  v1}]"},
		{"anything below counts", "spec.l", "[{op Apply  v1}]"},
		{"by key", "spec.l[name=app].image", "[{op Apply  v1}]"},
		{"an item's owner does not own all of it", "spec.l[name=app].command", "[]"},
		{"inside an atomic value", "spec.selector.matchExpressions[0].key", "[{op Apply  v1}]"},
		{"an empty struct is not atomic if somebody owns a part", "spec.resources.memory", "[]"},
		{"annotations are never atomic", "metadata.annotations.note", "[]"},
		{"a position that is recorded", "spec.old[0]", "[{edit Update  v1}]"},
		{"nobody", "status", "[]"},
	} {
		owners, err := ownership.Owners(object, test.path)
		require.NoError(t, err, test.why)
		require.Equal(t, test.want, fmt.Sprint(owners), test.why)
	}
}

func TestBadInput(t *testing.T) {
	owners := func(path string) operation {
		return func(o metav1.Object) (ownership.Edit, error) {
			_, err := ownership.Owners(o, path)
			return ownership.Edit{}, err
		}
	}
	good := objectWith(entry("a Apply", item))
	spoiled := func(change func(*metav1.ManagedFieldsEntry)) metav1.Object {
		other := entry("b Update", x)
		change(&other)
		return objectWith(entry("a Apply", x), other)
	}
	text := func(fields string) func(*metav1.ManagedFieldsEntry) {
		return func(e *metav1.ManagedFieldsEntry) { _ = e.FieldsV1.UnmarshalJSON([]byte(fields)) }
	}
	const second = "metadata.managedFields[1]."
	for _, test := range []struct {
		why    string
		edit   operation
		object metav1.Object
		field  string
	}{
		{"no object", drop("a", "x"), nil, "object"},
		{"a nil object", repair("a", "v1"), (*metav1.ObjectMeta)(nil), "object"},
		{"no resourceVersion to guard with", drop("a", "."), &metav1.ObjectMeta{ManagedFields: good.ManagedFields}, "metadata.resourceVersion"},
		{"nor for a seed", repair("a", "v1"), &metav1.ObjectMeta{}, "metadata.resourceVersion"},
		{"no paths are not all paths", drop("a"), good, "paths"},
		{"an unquoted key", move("a", "b", "x", "metadata.labels.a.io/b"), good, "paths[1]"},
		{"a position would match nothing", drop("a", "l[0].image"), good, "paths[0]"},
		{"nor in a question", owners("l[0].image"), good, "path"},
		{"an empty path", owners(""), good, "path"},
		{"no manager", drop("", "x"), good, "manager"},
		{"no giver", move("", "b", "x"), good, "from"},
		{"nobody to migrate from", migrate("b"), good, "from"},
		{"a name that the server refuses", migrate("b\n", "a"), good, "to"},
		{"no spec manager", split(ownership.Managers{}), good, "Spec"},
		{"one manager for both", split(ownership.Managers{Spec: "a", Metadata: "a"}), good, "Metadata"},
		{"migrating the metadata manager", split(ownership.Managers{Spec: "a", From: []string{"a-metadata"}}), good, "Metadata"},
		{"a default name that is too long", split(ownership.Managers{Spec: strings.Repeat("a", 128)}), good, "Metadata"},
		{"no manager to seed", repair("", "v1"), good, "manager"},
		{"no version to seed", repair("a", "apps/"), good, "apiVersion"},
		{"the server would ignore a list with no operation", drop("a", "x"), spoiled(func(e *metav1.ManagedFieldsEntry) { e.Operation = "" }), second + "operation"},
		{"or no version", move("a", "c", "x"), spoiled(func(e *metav1.ManagedFieldsEntry) { e.APIVersion = "" }), second + "apiVersion"},
		{"or an unknown format", migrate("c", "a"), spoiled(func(e *metav1.ManagedFieldsEntry) { e.FieldsType = "FieldsV2" }), second + "fieldsType"},
		{"fields that are no set", owners("x"), spoiled(text(`{"no-colon":{}}`)), second + "fieldsV1"},
		{"fields without end", drop("b", "x"), spoiled(text(strings.Repeat(`{"f:a":`, 1e6))), second + "fieldsV1"},
		{"a bystander that is not JSON", drop("a", "x"), spoiled(text(`{`)), "metadata.managedFields"},
	} {
		t.Run(test.why, func(t *testing.T) {
			edit, err := test.edit(test.object)
			var fieldErr *field.Error
			require.ErrorAs(t, err, &fieldErr)
			require.Equal(t, test.field, fieldErr.Field)
			require.Zero(t, edit)
		})
	}
	for _, edit := range []operation{drop("a", "x"), move("a", "b", "x"), migrate("b", "a"), split(ownership.Managers{Spec: "a"}), owners("x")} {
		_, err := edit(objectWith())
		require.ErrorIs(t, err, ownership.ErrUntracked)
	}
}
