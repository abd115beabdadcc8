package children

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// Preview says what calling [Run] until nothing is left to do would do, so that you can see before a release whether it
// restarts a fleet. It only reads and makes dry runs. It looks past waves, and calls no Veto, Before or After.
func Preview(request Request, send pass.Send) (pass.Preview, error) {
	r, err := open(&request, send)
	if err != nil {
		_, err = pass.Reject(request.Owner, err)
		return pass.Preview{}, err
	}
	r.previewing = true
	var changes []pass.Change
	var findings []plan.Finding
	for _, c := range r.children {
		if r.view.Owner.Deleting() {
			break
		}
		var future pass.Object
		findings = append(findings, r.x.Run(func(p *plan.Plan) { changes, future = previewChild(r, c, p) }, nil)...)
		r.foretold, c.status.Ready = append(r.foretold, changes...), true
		if future != nil && slices.Contains(object.InputKinds, c.spec.Entry.Kind.Name) { // checksums and derived keys follow from it
			c.spec.Entry.Set(future)
		}
	}
	findings = append(findings, r.x.Run(func(p *plan.Plan) { changes = previewPruning(r, p) }, nil)...)
	return r.x.Preview(append(r.foretold, changes...), findings)
}

func previewChild(r *run, c *child, p *plan.Plan) (changes []pass.Change, future pass.Object) {
	if !completeDesired(c, p) {
		return nil, nil
	}
	if c.kept != nil {
		return c.kept.Preview(p), nil
	}
	f := object.Preview(p, &c.spec)
	if f == nil {
		return nil, nil
	}
	object.ReportImmutable(p, c.spec.Entry, f.Immutable)
	if object.Stamp(&c.spec, f.Object); f.Change.Action == 0 {
		return nil, nil
	}
	changes = []pass.Change{f.Change}
	if f.Change.Action == pass.WouldRecreate && c.spec.Entry.Kind.Name != object.Job || f.Change.Action == pass.WouldChange && f.ChangesPods {
		changes = append(changes, restartsOf(r, c, f)...)
	}
	return changes, f.Object
}

// restartsOf lists the pods in Live that a workload's own controller would replace. If Live has none, the workload stands for them.
func restartsOf(r *run, c *child, f *object.Forecast) (changes []pass.Change) {
	e := c.spec.Entry
	template, _ := templateOf(e.Kind, e.Object)
	content, _ := observe.Content(f.Object) // it has been merged
	paused, _, _ := unstructured.NestedBool(content, "spec", "paused")
	strategy, _, _ := unstructured.NestedString(content, "spec", "updateStrategy", "type")
	rolls := !e.Kind.Builtin || slices.Contains([]string{object.Deployment, object.DaemonSet, object.StatefulSet}, e.Kind.Name)
	if template == nil || !rolls || f.Change.Action != pass.WouldRecreate && (paused || strategy == string(appsv1.OnDeleteStatefulSetStrategyType)) {
		return nil
	}
	restart := pass.Change{Action: pass.WouldRestart, Object: e.Reference(), Reason: "the pod template of " + e.String() + " changes", Uncertain: f.Change.Uncertain}
	if !e.Kind.Builtin {
		restart.Uncertain = cmp.Or(restart.Uncertain, "that is up to its controller")
	}
	selector := labels.SelectorFromValidatedSet(template.Labels)
	for _, pod := range r.view.CachedOfKind(object.Pod) {
		if pod.Namespace == e.Namespace && pod.Exists() && !pod.Deleting() && !selector.Empty() && selector.Matches(labels.Set(pod.Object.GetLabels())) {
			change := restart
			change.Object = pod.Reference()
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return []pass.Change{restart}
	}
	slices.SortFunc(changes, func(a, b pass.Change) int { return cmp.Compare(a.Object.Name, b.Object.Name) })
	return changes
}

// staysToTheEnd reports whether an object that is no child would still be there. Of the pods that have a controller, that
// is known only for a Keeper's.
func staysToTheEnd(r *run, e *observe.Entry) bool {
	controller := observe.ControllerOf(e.Object)
	if e.Kind.Name != object.Pod || controller == nil {
		return unwantedAt(r, e) == nil
	}
	c := childAt(r, r.view.Find(observe.Key{Kind: object.StatefulSet, Namespace: e.Namespace, Name: controller.Name}))
	return c != nil && c.kept != nil && !slices.ContainsFunc(r.foretold, func(change pass.Change) bool {
		return change.Object == e.Reference() && (change.Action == pass.WouldRestart || change.Action == pass.WouldPrune)
	})
}

func previewPruning(r *run, p *plan.Plan) (changes []pass.Change) {
	g := newPruning(r, p, findUnwanted(r), whyUnwanted)
	if r.view.Owner.Deleting() {
		g = newFinalizing(r, p)
	}
	for _, u := range g.doomed() {
		changes = append(changes, pass.Change{Action: pass.WouldPrune, Object: u.Reference(), Reason: g.why})
	}
	return changes
}
