package resize

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxWrites is twice the most that one pod needs without a wait.
const maxWrites = 10

// Run takes a pod as far as it can go now. It gives each step of [Next] that has a patch to send, which
// returns the server's answer: the pod as stored, or an error. It returns the first step without a patch, which
// says what is waited for or what is wrong. A failed write is such a step too, so an error means bad input.
//
// send must not decode the answer into r.Pod if that is a cache's. Where the server accepts patches and does not
// keep them, as under a webhook that strips annotations, Run ends with [Blocked] and [ReasonRewritten].
func Run(r Request, send func(Step) (*corev1.Pod, error)) (Step, error) {
	if send == nil {
		return Step{}, badInput(field.Required(field.NewPath("send"), ""))
	}
	for range maxWrites {
		step, err := Next(r)
		if err != nil || step.Patch == nil {
			return step, err
		}
		stored, err := send(step)
		r = r.After(step, stored, err)
	}
	return found(ReasonRewritten, "The server accepts changes to the pod's labels and annotations, but does not keep them. "+
		"A mutating webhook may be undoing them.").step(Blocked), nil
}
