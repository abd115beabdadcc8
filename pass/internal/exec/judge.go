package exec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/reconcilekit/reconcilekit/internal/refusal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// The reasons that only a step's answer gives.
const (
	ReasonHookFailed       = "HookFailed"
	ReasonDisruptionBudget = "DisruptionBudget"
)

// actions word the verbs for a message.
var actions = map[pass.Verb]string{
	pass.Get: "read", pass.Create: "create", pass.TryCreate: "create", pass.Update: "update", pass.Patch: "update",
	pass.Delete: "delete", pass.Orphan: "delete", pass.Evict: "evict", pass.TryEvict: "evict",
}

// judge gives an answer its verdict and its words.
func judge(e *observe.Entry, verb pass.Verb, a *observe.Answer) {
	switch a.Verdict = verdictOn(verb, a.Err); a.Verdict {
	case observe.Invalid, observe.Refused:
		a.Reason, a.Message = pass.ReasonRefused, "the server refused to "+actions[verb]+" it: "+cause(e, a.Err)
	case observe.Waiting:
		budget, _ := apierrors.StatusCause(a.Err, policyv1.DisruptionBudgetCause)
		a.Reason, a.Message, a.RetryAfter = ReasonDisruptionBudget, "it may not be evicted yet: "+cmp.Or(budget.Message, a.Err.Error()), plan.Poll
	case observe.Failed:
		// The cause is left out, since a port number or a request ID in it would change Ready on every pass.
		a.Reason, a.Message = pass.ReasonCallFailed, "the call to "+actions[verb]+" it has failed"
	default:
	}
}

func verdictOn(verb pass.Verb, err error) observe.Verdict {
	switch {
	case err == nil:
		return observe.Done
	case apierrors.IsNotFound(err):
		switch verb {
		case pass.Create, pass.TryCreate:
			return observe.Refused
		case pass.Update, pass.Patch:
			return observe.Stale
		default:
			return observe.Missing
		}
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		return observe.Waiting
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return observe.Stale
	case apierrors.IsInvalid(err):
		// A patch that names the UID of an earlier object reads as an attempt to change it.
		if verb == pass.Patch && slices.Contains(refusal.Fields(err), "metadata.uid") {
			return observe.Stale
		}
		return observe.Invalid
	case apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err),
		apierrors.IsMethodNotSupported(err), meta.IsNoMatchError(err):
		return observe.Refused
	}
	return observe.Failed
}

// address finds the pointers that a server before 1.34 prints in a refusal, and that would change Ready on every pass.
var address = regexp.MustCompile(`\(0x[0-9a-f]{8,}\)`)

// refusers say who has refused a call, where the server's own words may not be shown. The first that applies is given.
var refusers = []struct {
	sign refusal.Sign
	who  string
}{
	{refusal.Admission, "by a webhook or an admission policy"},
	{refusal.RBAC, "for want of an RBAC rule"},
	{refusal.QuotaExceeded, "by a ResourceQuota that has no room"},
	{refusal.QuotaUncounted, "by a ResourceQuota that is not counted yet"},
	{refusal.NamespaceTerminating, "since the namespace is being deleted"},
	{refusal.NamespaceGone, "since the namespace does not exist"},
}

// cause gives the error's text. A server, a webhook or a client may quote the body, so for a Secret it gives
// only the kind of error, the fields and who has refused.
func cause(e *observe.Entry, err error) string {
	if e.Kind.Name != observe.Secrets.Name {
		return address.ReplaceAllString(err.Error(), "(0x...)")
	}
	cause := cmp.Or(string(apierrors.ReasonForError(err)), "an error")
	if fields := refusal.Fields(err); len(fields) > 0 {
		cause += " at " + strings.Join(fields, ", ")
	}
	for _, refuser := range refusers {
		if refuser.sign.In(err) {
			cause += ", " + refuser.who
			break
		}
	}
	return cause + " (the text is hidden, since it may quote the Secret)"
}
