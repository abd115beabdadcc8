package rollout_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// A refusal that someone can lift is known only to the pass that met it, so the next pass tries again.
func TestARefusedResizeIsTriedAgain(t *testing.T) {
	for reason, text := range map[resize.Reason]string{
		resize.ReasonQuotaExceeded: "exceeded quota: compute, requested: requests.cpu=1",
		resize.ReasonNotAuthorized: `User "operator" cannot patch resource "pods/resize" in API group ""`,
	} {
		t.Run(string(reason), func(t *testing.T) {
			from, to := templateWithCPU("1"), templateWithCPU("2")
			pod := runningPod("db-0", from)
			r := request(strategy{}, 1, "")
			r.Update = "v2"
			pass := func(refusal error) resize.Step {
				question := resize.Request{Pod: pod, From: from, To: to, Revision: r.Update, Now: now}
				finding, err := resize.Next(question)
				require.NoError(t, err)
				require.Contains(t, []resize.Action{resize.Mark, resize.Resize}, finding.Action)
				member, err := rollout.FromPod(pod, "")
				require.NoError(t, err)
				member.Method = rollout.InPlace
				r.Members = []rollout.Member{member}
				plan := next(t, r)
				require.Contains(t, brief(plan), "UpdateInPlace db-0@v2")
				r.Pending = plan.Pending
				last, err := resize.Run(question, func(step resize.Step) (_ *corev1.Pod, err error) {
					if step.Action == resize.Resize && refusal != nil {
						return nil, refusal
					}
					pod, err = patchPod(pod, step)
					return pod, err
				})
				require.NoError(t, err)
				return last
			}
			for range 2 {
				last := pass(apierrors.NewForbidden(corev1.Resource("pods"), pod.Name, errors.New(text)))
				require.Equal(t, []any{resize.Blocked, reason}, []any{last.Action, last.Reason})
				assert.Positive(t, last.RequeueAfter)
			}
			assert.Equal(t, resize.Wait, pass(nil).Action)
			assert.Equal(t, "2", pod.Spec.Containers[0].Resources.Requests.Cpu().String())
		})
	}
}
