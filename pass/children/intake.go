package children

// This file checks a request and pairs its children with live objects, all before the first call.

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func invalid(path *field.Path, cause error) error {
	return field.Invalid(path, field.OmitValueType{}, cause.Error())
}

func childPath(index int) *field.Path { return field.NewPath("Children").Index(index) }

func (s *set) intake() error {
	for i, given := range s.request.Live {
		if err := s.takeLive(given, schema.GroupVersionKind{}); err != nil {
			return invalid(field.NewPath("Live").Index(i), err)
		}
	}
	all := make([]child, len(s.request.Children))
	for i := range all {
		c := &all[i]
		c.Child, c.index, c.standing = &s.request.Children[i], i, &s.standings[i]
		if err := s.takeChild(c); err != nil {
			return fmt.Errorf("%s: %w", childPath(i), err)
		}
	}
	// Laying them out by kind first leaves the sort nothing to do in a set of one wave.
	for order := firstOrder; order <= 0; order++ {
		for i := range all {
			if c := &all[i]; !c.Disabled && c.kind.order == order {
				s.children = append(s.children, c)
			}
		}
	}
	slices.SortStableFunc(s.children, func(a, b *child) int { return cmp.Compare(a.Wave, b.Wave) })
	for _, o := range s.live {
		if c := s.wanted.get(o.key()); c == nil {
			s.others = append(s.others, o)
		} else if !c.live.exists() || c.prefers(o) {
			c.live = o
		}
	}
	for _, c := range s.children {
		if err := s.rehearse(c); err != nil {
			return fmt.Errorf("%s (%s): %w", childPath(c.index), c, err)
		}
	}
	return nil
}

// takeLive adds an object or a list. An item that does not state its kind has that of its list.
func (s *set) takeLive(given runtime.Object, fallback schema.GroupVersionKind) error {
	if isnil.Pointer(given) {
		return errors.New("is nil")
	}
	one, ok := given.(pass.Object)
	if kind := s.kindByType(reflect.TypeOf(given)); ok && kind != nil {
		s.addLive(one, kind)
		return nil
	}
	if loose, isLoose := given.(runtime.Unstructured); !ok || isLoose && loose.IsList() && strings.HasSuffix(given.GetObjectKind().GroupVersionKind().Kind, "List") {
		if !meta.IsListType(given) {
			return fmt.Errorf("a %T is neither an object nor a list", given)
		}
		itemKind := given.GetObjectKind().GroupVersionKind()
		itemKind.Kind = strings.TrimSuffix(itemKind.Kind, "List")
		return meta.EachListItem(given, func(item runtime.Object) error { return s.takeLive(item, itemKind) })
	}
	kind, err := s.kindOf(one)
	if err != nil || kind.Kind == "PartialObjectMetadata" {
		if fallback.Kind == "" || fallback.Kind == "PartialObjectMetadata" {
			return cmp.Or(err, errors.New("a PartialObjectMetadata needs the apiVersion and kind of the object"))
		}
		kind = s.kind(fallback)
	}
	s.addLive(one, kind)
	return nil
}

func (s *set) addLive(o pass.Object, kind *kind) {
	if kind.scope == scopeUnknown {
		kind.scope = scopeNamespace
		if o.GetNamespace() == "" {
			kind.scope = scopeCluster
		}
	}
	s.live = append(s.live, object{o, kind})
}

func (s *set) kindByType(goType reflect.Type) *kind {
	for _, known := range s.typed {
		if known.goType == goType {
			return known
		}
	}
	return nil
}

func (s *set) kindOf(o pass.Object) (*kind, error) {
	goType := reflect.TypeOf(o)
	if known := s.kindByType(goType); known != nil {
		return known, nil
	}
	if goType.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("a %T is no pointer", o)
	}
	gvk, err := identity.Kind(o, s.request.Scheme)
	if err != nil {
		return nil, err
	}
	known := s.kind(gvk)
	// Only the Scheme's word holds for every object of the type.
	if len(identity.Registered(o, s.request.Scheme)) == 1 {
		known.goType, s.typed = goType, append(s.typed, known)
	}
	return known, nil
}

func (s *set) kind(gvk schema.GroupVersionKind) *kind {
	if known := s.kinds[gvk]; known != nil {
		return known
	}
	known := &kind{GroupVersionKind: gvk, group: s.group(gvk.GroupKind())}
	s.kinds[gvk] = known
	return known
}

func (s *set) group(gk schema.GroupKind) *group {
	if known := s.groups[gk]; known != nil {
		return known
	}
	known := &group{name: gk.String(), builtin: builtin.Is(gk), input: inputKinds.Has(gk), order: groundKinds[gk]}
	known.hash = maphash.String(indexSeed, known.name)
	if builtin.ClusterScoped(gk) {
		known.scope = scopeCluster
	} else if known.builtin {
		known.scope = scopeNamespace
	}
	s.groups[gk] = known
	return known
}

func (s *set) takeChild(c *child) error {
	c.standing.Ready = c.Disabled
	if isnil.Pointer(c.Desired) {
		if c.Disabled {
			return nil
		}
		return field.Required(field.NewPath("Desired"), "")
	}
	var err error
	if c.kind, err = s.kindOf(c.Desired); err != nil {
		return invalid(field.NewPath("Desired"), err)
	}
	c.desired, c.key = c.Desired, key{c.kind.group, c.Desired.GetNamespace(), c.Desired.GetName()}
	switch c.kind.scope {
	case scopeCluster:
		c.key.namespace = ""
	case scopeNamespace:
		c.key.namespace = cmp.Or(c.key.namespace, s.ownerKey.namespace)
	case scopeUnknown:
	}
	if c.Disabled {
		s.disabled = append(s.disabled, c.key)
		return nil
	}
	switch {
	case c.Outlive:
		c.tie = tieOutlive
	case s.ownerKey.namespace != "" && s.ownerKey.namespace != c.key.namespace:
		c.tie = tieMarked
	default:
		c.tie = tieOwned
	}
	if err := s.check(c); err != nil {
		return err
	}
	slot := s.wanted.slot(c.key)
	if *slot != nil {
		return fmt.Errorf("%s is also %s", c, childPath((*slot).index))
	}
	*slot = c
	return nil
}

func (s *set) check(c *child) error {
	metadata := func(name string) *field.Path { return field.NewPath("Desired", "metadata", name) }
	controller := controllerOf(c.Desired)
	switch {
	case c.key.name == "":
		return field.Required(metadata("name"), "a child is found again by its name")
	case c.key.namespace == "" && c.kind.scope == scopeNamespace:
		return field.Required(metadata("namespace"), "the owner has none to give")
	case c.key == s.ownerKey:
		return fmt.Errorf("%s is the owner", c)
	case object{Object: c.Desired}.partial():
		return invalid(field.NewPath("Desired"), errors.New("a PartialObjectMetadata cannot be written"))
	case controller != nil && !s.Owner.Is(controller):
		return field.Forbidden(metadata("ownerReferences"), "names another controller than the owner")
	case c.tie != tieOwned && slices.ContainsFunc(c.Desired.GetOwnerReferences(), s.isOwner):
		return field.Forbidden(metadata("ownerReferences"), "a child that outlives the owner, or is outside its namespace, cannot refer to it")
	case c.Keeper != nil && (c.tie != tieOwned || c.Recreate || len(c.Once) > 0 || len(c.Health) > 0):
		return field.Forbidden(field.NewPath("Keeper"), "cannot go with Recreate, Outlive, Once, Health or another namespace than the owner's")
	}
	return nil
}

// prefers chooses between two copies of one object, whatever their order.
func (c *child) prefers(o object) bool {
	if c.readable(o) != c.readable(c.live) {
		return c.readable(o)
	}
	theirs, ours := o.GetResourceVersion(), c.live.GetResourceVersion()
	return cmp.Or(cmp.Compare(len(theirs), len(ours)), cmp.Compare(theirs, ours)) > 0
}

// readable reports whether a copy of the child can be compared with desired.
func (c *child) readable(o object) bool { return o.exists() && o.kind == c.kind && !o.partial() }

// rehearse does with a child all that can fail on bad input. For a settled child that is the whole comparison.
func (s *set) rehearse(c *child) error {
	c.options = s.optionsFor(c)
	if len(c.Health) > 0 {
		// No rule is asked about an object that is being deleted.
		if _, err := health.Of(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}, c.Health...); err != nil {
			return invalid(field.NewPath("Health"), err)
		}
	}
	var noInputs error
	if c.RollOnConfigChange {
		noInputs = s.findInputs(c)
	}
	// An input that cannot be summed is no fault of the request, and is reported at the child's turn.
	if c.readable(c.live) && (!c.RollOnConfigChange || c.addChecksum() == nil) {
		return cmp.Or(c.blameOnce(c.compare()), noInputs)
	}
	_, err := specdiff.MergeInto(c.desired, c.blank(), c.options...)
	return cmp.Or(c.blameOnce(err), noInputs)
}

// blameOnce names Once in an error that its paths have caused as the option Ignore, which the caller never gave.
func (c *child) blameOnce(err error) error {
	if err == nil || len(c.Once) == 0 {
		return err
	}
	var cause *field.Error
	if _, alone := specdiff.Matches(c.blank(), c.blank(), specdiff.Ignore(c.Once...)); errors.As(alone, &cause) && cause.Field == "Ignore" {
		return invalid(field.NewPath("Once"), errors.New(cause.Detail))
	}
	return err
}

// ownAnnotations are written beside desired and not through it, so that a settled pass copies nothing.
var ownAnnotations = specdiff.Ignore(
	`metadata.annotations["`+markAnnotation+`"]`, `metadata.annotations["`+rewritesAnnotation+`"]`)

var (
	ownReferences   = specdiff.Ignore("metadata.ownerReferences")
	addedReferences = specdiff.AllowAdditions("metadata.ownerReferences")
)

func (s *set) optionsFor(c *child) []specdiff.Option {
	_, copied := c.Desired.GetAnnotations()[markAnnotation]
	if len(c.Options) == 0 && len(c.Once) == 0 && !copied {
		return s.options
	}
	options := append(make([]specdiff.Option, 0, len(c.Options)+4), c.Options...)
	options = append(options, s.options...)
	options = append(options, ownAnnotations)
	if len(c.Desired.GetOwnerReferences()) == 0 {
		options = append(options, addedReferences) // or Exact would remove them
	}
	if len(c.Once) > 0 {
		options = append(options, specdiff.Ignore(c.oncePaths()...))
	}
	return options
}
