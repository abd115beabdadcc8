package exec

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// Preview ends a pass that has only read.
func (x *Executor) Preview(changes []pass.Change, findings []plan.Finding) (pass.Preview, error) {
	outcome, err := x.Outcome(findings, pass.ReasonReady, "")
	for _, f := range findings {
		if f.Severity == plan.Stale { // the pass would do nothing for it, and a newer request something else
			outcome.Problems = append(outcome.Problems, pass.Problem{Object: f.Subject.Reference(), Reason: f.Reason, Message: f.String()})
		}
	}
	return pass.Preview{Changes: changes, Problems: outcome.Problems}, err
}
