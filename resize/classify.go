package resize

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Failure is the answer of [Classify].
type Failure struct {
	Reason  Reason
	Message string
	// NeedsRecreate is set for ReasonUnsupported, ReasonInfeasible and ReasonIneligible alone. After any other
	// failure a replacement is needless, or would be refused too.
	NeedsRecreate bool
}

// answers recognizes the API server's refusals. The first row that has the status code, and one of whose
// phrases or cause is in the status, decides. Phrases are needed since a code says little: 403 is RBAC, quota
// and node capacity alike.
var answers = []struct {
	reason  Reason
	code    int32 // 0 for any
	cause   metav1.CauseType
	phrases []string
}{
	// First, because these choose their own code and words.
	{reason: ReasonAdmissionDenied, phrases: []string{"denied the request", "denied request"}},

	{reason: ReasonNotAuthorized, code: 403, phrases: []string{"cannot patch resource", "cannot update resource"}},
	{reason: ReasonQuotaExceeded, code: 403, phrases: []string{"exceeded quota", "failed quota"}},
	{reason: ReasonLimitRange, code: 403, phrases: []string{"usage per Container", "usage per Pod", "limit to request ratio"}},
	{reason: ReasonInfeasible, code: 403, cause: "NodeCapacity"},
	{reason: ReasonUnsupported, code: 403, cause: "UnsupportedPlatform", phrases: []string{"pod update requires features"}},

	{reason: ReasonPodGone, code: 422, phrases: []string{"metadata.uid"}},
	{reason: ReasonPodGone, code: 409, phrases: []string{"UID in precondition"}},
	{reason: ReasonWrongEndpoint, code: 422, phrases: []string{"pod updates may not change fields other than"}},
	// Before the rules for resizes, since an answer can hold both.
	{reason: ReasonInvalidTarget, code: 422, phrases: []string{
		"must be less than or equal to", "must be greater than or equal to", "must be equal to",
	}},
	{reason: ReasonUnsupported, code: 422, phrases: []string{"node without support for resize"}},
	{reason: ReasonIneligible, code: 422, phrases: []string{
		"QOS Class may not change", "Pod QoS is immutable", "cannot be removed", "only cpu and memory resources",
		"init containers are immutable", "cannot be resized", "memory limits cannot be", "pod-level resources is forbidden",
	}},
}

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
	if status, ok := statusIn(err); ok {
		reason, detail = reasonOf(&status), status.Message
	} else {
		detail = err.Error()
	}
	return Failure{
		Reason:        reason,
		Message:       sentence(failureSentences[reason], detail),
		NeedsRecreate: reason == ReasonUnsupported || reason == ReasonInfeasible || reason == ReasonIneligible,
	}
}

// statusIn returns the status that err carries, with details that are not nil.
func statusIn(err error) (status metav1.Status, ok bool) {
	var carrier apierrors.APIStatus
	if !errors.As(err, &carrier) {
		return status, false
	}
	if carrier != (*apierrors.StatusError)(nil) {
		status = carrier.Status()
	}
	if status.Details == nil {
		status.Details = &metav1.StatusDetails{}
	}
	return status, true
}

func reasonOf(status *metav1.Status) Reason {
	hasCause := func(kind metav1.CauseType) bool {
		return kind != "" && slices.ContainsFunc(status.Details.Causes, func(c metav1.StatusCause) bool { return c.Type == kind })
	}
	says := func(phrase string) bool { return strings.Contains(status.Message, phrase) }

	// The client made this status up, from a reply that was none: a proxy's, for example.
	if hasCause(metav1.CauseTypeUnexpectedServerResponse) {
		return ReasonTransient
	}
	for _, a := range answers {
		if (a.code == 0 || a.code == status.Code) && (hasCause(a.cause) || slices.ContainsFunc(a.phrases, says)) {
			return a.reason
		}
	}
	switch {
	case status.Code == 409:
		return ReasonConflict
	case status.Code != 404:
	case status.Details.Name == "" && says("could not find the requested resource"):
		return ReasonUnsupported
	case status.Details.Name != "" && (status.Details.Kind == "pods" || status.Details.Kind == "namespaces"):
		return ReasonPodGone
	}
	return ReasonTransient
}
