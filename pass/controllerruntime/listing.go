package controllerruntime

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/live"
)

// A listing is what the wiring has to know of a request's children.
type listing struct {
	names                     []live.Name
	absent                    map[*live.Kind]error // the custom kinds among them that the server lacks
	hasKeeper, needsFinalizer bool
}

// list gives a custom resource the namespace that its scope asks for, in a copy: the pass would tell the scope from the
// objects of others, which it is not shown. A child that has no kind or no Desired is left for the pass to refuse.
func list(ctx context.Context, request *children.Request, catalog *live.Catalog, source live.Source) (listing, error) {
	l := listing{names: make([]live.Name, 0, len(request.Children))}
	given, home := request.Children, request.Owner.GetNamespace()
	for i := range given {
		child := &given[i]
		if isnil.Pointer(child.Desired) {
			continue
		}
		gvk, err := apiutil.GVKForObject(child.Desired, request.Scheme)
		if err != nil {
			continue
		}
		kind := catalog.Find(gvk.GroupKind())
		if kind == nil || !kind.Named {
			why := fmt.Sprintf("its kind %s is not among Options.Kinds, so it would be neither watched nor pruned", gvk.GroupKind())
			return l, invalid(field.Invalid(field.NewPath("Children").Index(i).Child("Desired"), child.Desired.GetName(), why))
		}
		name := live.Name{Kind: kind, Namespace: cmp.Or(child.Desired.GetNamespace(), home), Name: child.Desired.GetName(), Use: useOf(child)}
		if name.Namespace, err = l.scope(ctx, source, name, request.Owner); err != nil {
			return l, err
		}
		if !builtin.Is(gvk.GroupKind()) && name.Namespace != child.Desired.GetNamespace() {
			if &request.Children[0] == &given[0] {
				request.Children = slices.Clone(given)
			}
			request.Children[i].Desired = inNamespace(child.Desired, name.Namespace)
		}
		l.add(child, name, catalog, home)
	}
	return l, nil
}

func useOf(child *children.Child) live.Use {
	switch {
	case child.Keeper != nil:
		return live.Kept
	case child.Disabled:
		return live.Disabled
	}
	return live.Wanted
}

// scope returns the name's namespace if its kind has one.
func (l *listing) scope(ctx context.Context, source live.Source, name live.Name, owner pass.Object) (string, error) {
	namespaced := !builtin.ClusterScoped(name.Kind.GroupKind())
	if !builtin.Is(name.Kind.GroupKind()) {
		var err error
		namespaced, err = source.IsNamespaced(ctx, name.Kind, live.Need{Owner: owner, Namespace: name.Namespace, Wanted: name.Use == live.Wanted})
		if meta.IsNoMatchError(err) {
			if l.absent == nil {
				l.absent = map[*live.Kind]error{}
			}
			l.absent[name.Kind], namespaced = err, true
		} else if err != nil {
			return "", err
		}
	}
	if !namespaced {
		return "", nil
	}
	return name.Namespace, nil
}

func (l *listing) add(child *children.Child, name live.Name, catalog *live.Catalog, home string) {
	l.names = append(l.names, name)
	hasNoReference := home != "" && name.Namespace != home && !child.Outlive
	l.hasKeeper = l.hasKeeper || child.Keeper != nil
	l.needsFinalizer = l.needsFinalizer || !child.Disabled && (child.Keeper != nil || hasNoReference)
	for _, config := range child.External {
		if kind := catalog.Find(schema.GroupKind{Kind: config.Kind()}); kind != nil {
			l.names = append(l.names, live.Name{Kind: kind, Namespace: name.Namespace, Name: config.Name(), Use: live.External})
		}
	}
}

// inNamespace copies no more than it changes. A deep copy would panic on unstructured content that holds an int.
func inNamespace(desired pass.Object, namespace string) pass.Object {
	moved := shallowCopy(desired)
	if loose, is := moved.(runtime.Unstructured); is {
		content := maps.Clone(loose.UnstructuredContent())
		if metadata, has := content["metadata"].(map[string]any); has {
			content["metadata"] = maps.Clone(metadata)
		}
		loose.SetUnstructuredContent(content)
	}
	moved.SetNamespace(namespace)
	return moved
}
