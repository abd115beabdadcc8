package specdiff

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/walk"
)

// MergeInto changes live until it matches desired, and returns the changes. With [Track] it is the whole
// mutate function of controller-runtime's CreateOrUpdate.
//
// Where they match, or on an error, live is not touched. Otherwise it gets the least change after which the
// server stores what a fresh create of desired would give, plus what it has allocated and others have added.
// So choosing one member of a one-of clears the others, and a default that the server derived from a changed
// field (targetPort, imagePullPolicy, policyTypes) is cleared to be derived again.
//
// An object with neither UID nor resourceVersion is taken as about to be created: it gets everything, also
// the ignored paths and the name. One that has another controller than desired names is [ErrOtherController].
//
// Live must be a pointer or a map, and your own copy, not a cache's. It comes to share no memory with desired.
func MergeInto(desired, live any, opts ...Option) (Diff, error) {
	target := reflect.ValueOf(live)
	if kind := target.Kind(); kind != reflect.Pointer && kind != reflect.Map || target.IsNil() {
		return nil, invalid("live", "must be a pointer or a map that is not nil, to be changed")
	}
	var c call
	merged, diff, err := c.merge(desired, live, opts)
	if err != nil || !merged.IsValid() {
		return diff, err
	}
	switch object, isUnstructured := live.(runtime.Unstructured); {
	case isUnstructured:
		object.SetUnstructuredContent(merged.Interface().(schema.Object))
	case target.Kind() == reflect.Pointer:
		target.Elem().Set(reflect.Indirect(merged))
	default:
		target.Clear()
		for key, value := range merged.Seq2() {
			target.SetMapIndex(key, value)
		}
	}
	return diff, nil
}

// merge returns a value like the content of live with the changes made, or the zero Value if there are none.
func (c *call) merge(desired, live any, opts []Option) (reflect.Value, Diff, error) {
	if err := c.start(merging, desired, live, opts); err != nil || c.matches && !c.mayNeedFilling() {
		return reflect.Value{}, nil, err
	}
	result, err := c.compare()
	if err != nil || result.merged == nil {
		return reflect.Value{}, result.diff, err
	}
	merged, treeErr := result.origins.Update(reflect.ValueOf(c.live.value), result.live, result.merged)
	if treeErr != nil {
		return reflect.Value{}, nil, treeError("desired", treeErr)
	}
	return merged, result.diff, nil
}

// mayNeedFilling reports whether live may be about to be created, and lack something although it matches:
// its name, an ignored path, or a zero.
func (c *call) mayNeedFilling() bool {
	if !c.root.typ.Resource || c.live.hasIdentity() {
		return false
	}
	return c.desired.form != typed || c.live.form != typed || c.scanner.LacksZero || len(c.rules) > 0 ||
		c.live.metadata("name") == "" || c.live.metadata("namespace") == ""
}

func (c *comparison) checkController() error {
	if !c.root.typ.Resource {
		return nil
	}
	wanted := controllerOf(c.desiredTree)
	if wanted == nil {
		return nil
	}
	actual := controllerOf(c.liveTree)
	if actual == nil || ownerKey().Text(wanted) == ownerKey().Text(actual) {
		return nil
	}
	text := func(name string) string { return schema.Text(schema.Lookup(actual, name)) }
	return fmt.Errorf("specdiff: %w: %s %q with UID %q", ErrOtherController, text("kind"), text("name"), text("uid"))
}

var ownerKey = sync.OnceValue(func() itemkey.Key {
	return itemkey.Of(schema.Of(reflect.TypeFor[metav1.ObjectMeta]()).Field("ownerReferences").Type, nil)
})

func controllerOf(object any) any {
	references, _ := schema.Lookup(object, "metadata", "ownerReferences").([]any)
	for _, reference := range references {
		if schema.Lookup(reference, "controller") == true {
			return reference
		}
	}
	return nil
}

// fillIdentity gives an object that is about to be created the name and kind that it lacks.
func (c *comparison) fillIdentity(result *walk.Result) {
	for _, path := range schema.Identity {
		names, object := strings.Split(path, "."), c.mergedOrLive(result.Merged)
		value, _ := c.desired.lookup(names...).(string)
		if goTypeSaysIt := len(names) == 1 && c.live.form == typed; value == "" || goTypeSaysIt || schema.Text(schema.Lookup(object, names...)) != "" {
			continue
		}
		result.Merged = tree.With(object, value, names...)
		result.Changes = append(result.Changes, walk.Change{Path: fieldpath.MustParse(path), Kind: walk.Added, Desired: value})
	}
}
