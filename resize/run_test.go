package resize_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/resize"
)

func TestRun(t *testing.T) {
	const stripped = "Mark Mark Mark Mark Mark Mark Mark Mark Mark Mark Blocked/Warning"
	for _, row := range []struct {
		name    string
		prepare func(*world)
		refusal error // of the resize
		strip   bool
		want    string // actions, with their EventType
	}{
		{name: "goes on until the kubelet is to act", want: "Mark Resize/Normal Wait"},
		{name: "finishes what the kubelet has applied", want: "StampDone Finish/Normal Nothing",
			prepare: func(w *world) { w.expect("Mark Resize"); w.kubelet(resize.Done) }},
		{name: "a deferred resize is worth a warning", want: "Wait/Warning",
			prepare: func(w *world) { w.expect("Mark Resize"); w.kubelet(resize.Deferred) }},
		{name: "starting its clock is not a second one", want: "Mark Wait/Warning",
			prepare: func(w *world) { w.expect("Mark Resize"); w.kubelet(resize.Deferred); w.policy.DeferredTimeout = 1e12 }},
		{name: "an infeasible resize is worth a warning", want: "NeedsRecreate/Warning",
			prepare: func(w *world) { w.expect("Mark Resize"); w.kubelet(resize.Infeasible) }},
		{name: "a new image is routine", want: "NeedsRecreate/Normal", prepare: func(w *world) { newImage(w.templates["b"]) }},
		{name: "a conflict is routine", refusal: errConflict, want: "Mark Resize/Normal Wait"},
		{name: "a failed write is a step", refusal: errors.New("timeout"), want: "Mark Resize/Normal Wait/Warning"},
		{name: "a quota blocks", refusal: errQuota, want: "Mark Resize/Normal Blocked/Warning"},
		{name: "a refusal is stored", refusal: errNoSubresource, want: "Mark Resize/Normal NeedsRecreate/Warning NeedsRecreate/Warning"},
		{name: "a webhook that strips the marker starts no endless loop", strip: true, want: stripped},
	} {
		t.Run(row.name, func(t *testing.T) {
			w := newWorld(t, template("memory=/1Gi"), template("memory=/2Gi"))
			if row.prepare != nil {
				row.prepare(w)
			}
			var got []string
			note := func(s resize.Step) { got = append(got, strings.TrimSuffix(s.Action.String()+"/"+s.EventType, "/")) }
			last, err := resize.Run(w.request(), func(step resize.Step) (_ *corev1.Pod, err error) {
				note(step)
				if step.Action == resize.Resize && row.refusal != nil {
					return nil, row.refusal
				}
				if !row.strip {
					w.pod, err = patchPod(w.pod, step)
				}
				return w.pod, err
			})
			require.NoError(t, err)
			note(last)
			require.Equal(t, row.want, strings.Join(got, " "))
		})
	}
}

func TestRunRefusesBadInput(t *testing.T) {
	r, nothing := newWorld(t, template("memory=/1Gi"), template("memory=/2Gi")).request(), func(resize.Step) (*corev1.Pod, error) { return nil, nil }
	_, err := resize.Run(r, nil)
	require.ErrorContains(t, err, "send: Required")
	_, err = resize.Run(r, nothing)
	require.ErrorContains(t, err, "Pod: Required")
	_, err = resize.Run(resize.Request{}, nothing)
	require.ErrorContains(t, err, "Pod: Required")
}
