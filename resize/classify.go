package resize

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/refusal"
)

// Failure is the answer of [Classify].
type Failure struct {
	Reason  Reason
	Message string
	// NeedsRecreate is set for ReasonUnsupported, ReasonInfeasible and ReasonIneligible alone. After any other
	// failure a replacement is needless, or would be refused too.
	NeedsRecreate bool
}

// answers recognizes the API server's refusals. The first row whose sign shows decides.
var answers = []struct {
	reason Reason
	sign   refusal.Sign
}{
	// The client made this status up, from a reply that was none: a proxy's, for example.
	{ReasonTransient, refusal.Sign{Cause: metav1.CauseTypeUnexpectedServerResponse}},
	// Before the server's own, because webhooks and policies choose their code and words.
	{ReasonAdmissionDenied, refusal.Admission},

	{ReasonNotAuthorized, refusal.RBAC},
	{ReasonQuotaExceeded, refusal.QuotaExceeded},
	{ReasonQuotaExceeded, refusal.QuotaUnstated},
	{ReasonLimitRange, refusal.LimitRange},
	{ReasonInfeasible, refusal.Sign{Code: 403, Cause: "NodeCapacity"}},
	{ReasonUnsupported, refusal.Sign{Code: 403, Cause: "UnsupportedPlatform", Phrases: []string{"pod update requires features"}}},

	{ReasonPodGone, refusal.Sign{Code: 422, Phrases: []string{"metadata.uid"}}},
	{ReasonPodGone, refusal.Sign{Code: 409, Phrases: []string{"UID in precondition"}}},
	{ReasonWrongEndpoint, refusal.Sign{Code: 422, Phrases: []string{"pod updates may not change fields other than"}}},
	// Before the rules for resizes, since an answer can hold both.
	{ReasonInvalidTarget, refusal.Sign{Code: 422, Phrases: []string{
		"must be less than or equal to", "must be greater than or equal to", "must be equal to", "is insufficient to cover",
	}}},
	{ReasonUnsupported, refusal.Sign{Code: 422, Phrases: []string{"node without support for resize"}}},
	{ReasonIneligible, refusal.Sign{Code: 422, Phrases: []string{
		"QOS Class may not change", "Pod QoS is immutable", "cannot be removed", "only cpu and memory resources",
		"init containers are immutable", "cannot be resized", "memory limits cannot be", "pod-level resources is forbidden",
	}}},
}

var noSubresource = refusal.Sign{Phrases: []string{"could not find the requested resource"}}

var failureSentences = map[Reason]string{
	ReasonUnsupported:     "The cluster or the pod's node does not support resizing",
	ReasonInfeasible:      "The resize is not possible on this node",
	ReasonIneligible:      "The server does not allow this resize",
	ReasonPodGone:         "The pod is gone, or has been replaced",
	ReasonConflict:        "The pod has changed since it was read",
	ReasonNotAuthorized:   "The operator needs the verb patch on pods and on pods/resize",
	ReasonQuotaExceeded:   "A ResourceQuota does not allow the resize",
	ReasonLimitRange:      "A LimitRange does not allow the resize",
	ReasonAdmissionDenied: "An admission webhook or policy denied the write",
	ReasonInvalidTarget:   "No pod could have these resources",
	ReasonWrongEndpoint:   "Resources must be sent to pods/resize",
	ReasonTransient:       "The write failed, and can be tried again",
}

// Classify says what an error from a write to pods/resize means, also when it is wrapped. What it does not
// know is [ReasonTransient], which never needs recreating. For nil it returns the zero Failure.
//
// Callers of [Next] give the error to [Request.After] instead.
func Classify(err error) Failure {
	if err == nil {
		return Failure{}
	}
	reason, detail := ReasonTransient, ""
	if status, ok := refusal.Status(err); ok {
		reason, detail = reasonOf(err, &status), status.Message
	} else {
		detail = err.Error()
	}
	return Failure{
		Reason:        reason,
		Message:       sentence(failureSentences[reason], detail),
		NeedsRecreate: reason == ReasonUnsupported || reason == ReasonInfeasible || reason == ReasonIneligible,
	}
}

func reasonOf(err error, status *metav1.Status) Reason {
	for _, a := range answers {
		if a.sign.In(err) {
			return a.reason
		}
	}
	switch {
	case status.Code == 409:
		return ReasonConflict
	case status.Code != 404:
	case status.Details.Name == "" && noSubresource.In(err):
		return ReasonUnsupported
	case status.Details.Name != "" && (status.Details.Kind == "pods" || status.Details.Kind == "namespaces"):
		return ReasonPodGone
	}
	return ReasonTransient
}
