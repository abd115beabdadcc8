package children

// This file checks a request and pairs its children with live objects, all before the first call.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/exec"
	"github.com/reconcilekit/reconcilekit/pass/internal/kept"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func invalid(path *field.Path, cause error) error {
	return field.Invalid(path, field.OmitValueType{}, cause.Error())
}

func childPath(index int) *field.Path { return field.NewPath("Children").Index(index) }

func open(request *Request, send pass.Send) (*run, error) {
	view, err := observe.New(request.Owner, request.Scheme, request.Now, len(request.Children))
	if err != nil {
		return nil, err
	}
	r := &run{request: request, view: view, statuses: make([]ChildStatus, len(request.Children)), children: make([]*child, 0, len(request.Children))}
	if r.x, err = exec.New(view, request.Manager, send); err != nil {
		return nil, err
	}
	r.marker = object.NewMarker(&view.Owner, object.ChildAnnotation, request.Manager, request.Set)
	r.plain = object.Policy{Options: []specdiff.Option{specdiff.Track(request.Manager)}, Marker: r.marker, Tie: object.Owned}
	for i, given := range request.Live {
		if err := view.AddAny(given); err != nil {
			return nil, invalid(field.NewPath("Live").Index(i), err)
		}
	}
	all, hasWaves := make([]child, len(request.Children)), false
	r.listed = make([]*child, len(view.All)+len(all))
	for i := range all {
		c := &all[i]
		c.Child, c.index, c.status = &request.Children[i], i, &r.statuses[i]
		if err := enlist(r, c); err != nil {
			return nil, fmt.Errorf("%s: %w", childPath(i), err)
		}
		hasWaves = hasWaves || c.Wave != 0
	}
	// Laying them out by kind first spares the sort where there are no waves.
	for order := range lastOrder + 1 {
		for i := range all {
			if c := &all[i]; c.order == order && c.spec.Entry != nil && (!c.Disabled || retires(r, c)) {
				r.children = append(r.children, c)
			}
		}
	}
	if hasWaves {
		slices.SortStableFunc(r.children, func(a, b *child) int { return cmp.Compare(a.Wave, b.Wave) })
	}
	groups := map[string][]*child{}
	for _, c := range r.children {
		if err := prepare(r, c, groups); err != nil {
			return nil, fmt.Errorf("%s (%s): %w", childPath(c.index), c.spec.Entry, err)
		}
	}
	return r, nil
}

// lastOrder is that of the children which no other needs within a wave.
const lastOrder int8 = 3

func orderOf(c *child) int8 {
	if len(c.Derived) > 0 {
		return lastOrder - 1
	}
	return orderOfKind(c.spec.Entry.Kind.Name)
}

func orderOfKind(kind string) int8 {
	switch kind {
	case object.Namespace, object.CRD:
		return 0
	case object.ConfigMap, object.Secret, object.ServiceAccount:
		return 1
	}
	return lastOrder
}

// enlist finds a child's entry.
func enlist(r *run, c *child) error {
	c.status.Ready = c.Disabled
	if isnil.Pointer(c.Desired) {
		if c.Disabled {
			return nil
		}
		return field.Required(field.NewPath("Desired"), "")
	}
	kind, err := r.view.KindOf(c.Desired)
	if err != nil {
		return invalid(field.NewPath("Desired"), err)
	}
	home, namespace := r.view.Owner.Entry.Namespace, c.Desired.GetNamespace()
	clusterScoped, known := kind.ClusterScoped, kind.Builtin
	if !known {
		if cached := r.view.CachedOfKind(kind.Name); len(cached) > 0 {
			clusterScoped, known = cached[0].Namespace == "", true
		}
	}
	if clusterScoped {
		namespace = ""
	} else if known && namespace == "" {
		namespace = home
	}
	c.spec.Entry, c.spec.Desired = r.view.At(kind, namespace, c.Desired.GetName()), c.Desired
	c.order = orderOf(c)
	setPolicy(r, c)

	other := r.listed[c.spec.Entry.Index]
	if other == nil || other.Disabled && !c.Disabled {
		r.listed[c.spec.Entry.Index] = c
	}
	switch {
	case c.Disabled:
		r.disabled = append(r.disabled, c)
		return nil
	case other != nil && !other.Disabled:
		return fmt.Errorf("%s is also %s", c.spec.Entry, childPath(other.index))
	case namespace == "" && known && !clusterScoped:
		return field.Required(field.NewPath("Desired", "metadata", "namespace"), "the owner has none to give")
	}
	return check(r, c)
}

func setPolicy(r *run, c *child) {
	tie := object.Owned
	if home := r.view.Owner.Entry.Namespace; c.Outlive {
		tie = object.Outlive
	} else if home != "" && home != c.spec.Entry.Namespace {
		tie = object.Marked
	}
	if tie == object.Owned && len(c.Options)+len(c.Once) == 0 && !c.Adopt && !c.Recreate && !object.NeedsOptions(&c.spec) {
		c.spec.Policy = &r.plain
		return
	}
	c.spec.Policy = &object.Policy{Own: c.Options, Marker: r.marker, Tie: tie, Once: c.Once, Adopt: c.Adopt, Recreate: c.Recreate}
	if len(c.Once) > 0 {
		c.spec.Holds, c.spec.InUse = object.Data, func() bool { return isInUse(r, c.spec.Entry) }
	}
	c.spec.Options = object.Options(&c.spec, r.plain.Options[0])
}

func check(r *run, c *child) error {
	metadata := func(name string) *field.Path { return field.NewPath("Desired", "metadata", name) }
	owner, controller, owned := &r.view.Owner, observe.ControllerOf(c.Desired), c.spec.Tie == object.Owned
	switch e := c.spec.Entry; {
	case e.Name == "":
		return field.Required(metadata("name"), "a child is found again by its name")
	case e.Name == owner.Entry.Name && e.Key() == owner.Entry.Key():
		return fmt.Errorf("%s is the owner", e)
	case observe.Partial(c.Desired):
		return invalid(field.NewPath("Desired"), errors.New("a PartialObjectMetadata cannot be written"))
	case controller != nil && !owner.Is(*controller):
		return field.Forbidden(metadata("ownerReferences"), "names another controller than the owner")
	case !owned && owner.Owns(c.Desired):
		return field.Forbidden(metadata("ownerReferences"), "a child that outlives the owner, or is outside its namespace, cannot refer to it")
	case c.Keeper != nil && (!owned || c.Recreate || len(c.Once) > 0 || len(c.Health) > 0):
		return field.Forbidden(field.NewPath("Keeper"), "cannot go with Recreate, Outlive, Once, Health or another namespace than the owner's")
	case !c.RollOnConfigChange && len(c.Reloaded)+len(c.External) > 0:
		return field.Required(field.NewPath("RollOnConfigChange"), "Reloaded and External choose what it goes by")
	case len(c.Health) > 0:
		// No rule is asked about an object that is being deleted.
		if _, err := health.Of(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}, c.Health...); err != nil {
			return invalid(field.NewPath("Health"), err)
		}
	}
	return nil
}

// retires reports whether a disabled child has to be emptied by its Keeper before it is pruned. One that the cache lacks
// may be in the middle of its replacement, or have pods that it does not show either.
func retires(r *run, c *child) bool {
	keeper, _ := c.Keeper.(kept.Keeper)
	if keeper == nil || !keeper.Drains() || childAt(r, c.spec.Entry) != c {
		return false
	}
	if c.spec.Entry.Exists() {
		return classify(r, c.spec.Entry).isOurs
	}
	return slices.ContainsFunc(r.view.CachedOfKind(observe.Revisions.Name), func(e *observe.Entry) bool {
		mark, _ := r.marker.Read(e)
		of, _ := mark.Tie.Companion()
		return of == c.spec.Entry.Key()
	})
}

// prepare does with a child all that can fail on bad input.
func prepare(r *run, c *child, groups map[string][]*child) error {
	var inputsErr, err error
	if !c.Disabled && (c.RollOnConfigChange || len(c.Derived) > 0) {
		inputsErr = cmp.Or(findInputs(r, c), findSources(r, c))
		_, _ = refreshDesired(c) // an input that cannot be read is no fault of the request, and is reported at the child's turn
	}
	if c.Keeper == nil {
		err = c.spec.Validate()
	} else {
		err = openKeeper(r, c, groups)
	}
	if err != nil {
		return err
	}
	return inputsErr
}

func openKeeper(r *run, c *child, groups map[string][]*child) (err error) {
	keeper, ok := c.Keeper.(kept.Keeper)
	if !ok {
		return field.Invalid(field.NewPath("Keeper"), field.OmitValueType{}, "must come from a pass")
	}
	task := kept.Task{
		View: r.view, Entry: c.spec.Entry, Marker: r.marker, Manager: r.request.Manager, Options: c.Options, Adopt: c.Adopt,
		Features: r.request.Features, Retiring: c.Disabled,
		Desired: func() pass.Object {
			_, _ = refreshDesired(c) // a fault is reported at the child's turn
			return c.spec.Desired
		},
	}
	if name := keeper.Group(); name != "" {
		if members := groups[name]; len(members) > 0 && members[0].Wave != c.Wave {
			return field.Invalid(field.NewPath("Wave"), c.Wave, fmt.Sprintf("must be that of %s, which is in the group %q too", members[0].spec.Entry, name))
		}
		groups[name] = append(groups[name], c)
		task.Group = func() (members []kept.Child) {
			for _, member := range groups[name] {
				members = append(members, member.kept)
			}
			return members
		}
	}
	c.kept, err = keeper.Open(task)
	return err
}
