package statefulset

// This file has the reasons to replace a pod that lie outside its template.

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

const whyNewSubdomain, whyAskedFor = "The set has another service name.", "The operator has asked for its restart."

// whyRestart says why a pod has to be replaced whatever its revision, or "".
func whyRestart(k *keeper, s *sts.Set, pod roll.Pod) string {
	if hasOldSubdomain(s, pod) {
		return whyNewSubdomain
	}
	if noted := s.Record.Memory.Restarts[pod.Name]; noted != "" && k.request.Restart != nil && noted == restartNote(k.request.Restart(pod.Name), pod.Entry) {
		return whyAskedFor
	}
	return ""
}

// whyRestartLater is whyRestart for what the pass has yet to record.
func whyRestartLater(k *keeper, s *sts.Set, future *appsv1.StatefulSet, pod roll.Pod) string {
	if old := s.Live.Spec.ServiceName; future.Spec.ServiceName != old && pod.Spec.Subdomain == old {
		return whyNewSubdomain
	}
	if k.request.Restart != nil && isNewToken(k.request.Restart(pod.Name), s.Record.Memory.Restarts[pod.Name]) {
		return whyAskedFor
	}
	return whyRestart(k, s, pod)
}

// hasOldSubdomain goes by the record, so that a webhook which sets another subdomain restarts nothing.
func hasOldSubdomain(s *sts.Set, pod roll.Pod) bool {
	return pod.Spec.Subdomain != s.Live.Spec.ServiceName && slices.Contains(s.Record.Memory.OldSubdomains, pod.Spec.Subdomain)
}

// restartNote ties a token to the pod that has a name now, if any.
func restartNote(token string, pod *observe.Entry) string {
	const length = 11
	note := digest.Of("", token)[:length] + ":"
	if pod.Exists() {
		note += digest.Of("", string(pod.Object.GetUID()))[:length]
	}
	return note
}

func isNewToken(token, note string) bool {
	return token != "" && !strings.HasPrefix(note, restartNote(token, &observe.Entry{}))
}

// noteRestarts plans to record which pod each new token is for, before the set makes any other, and reports whether that is stored.
func noteRestarts(k *keeper, s *sts.Set) bool {
	stored := s.Record.Memory.Restarts
	if k.request.Restart == nil && len(stored) == 0 || s.Record.Foreign || s.Record.Unreadable {
		return true
	}
	notes := map[string]string{}
	var renewed []*observe.Entry
	for _, inRange := range []sts.Range{sts.RangeOf(s.Desired), sts.RangeOf(s.Latest())} {
		for ordinal := inRange.Start; k.request.Restart != nil && ordinal < min(inRange.End, inRange.Start+maxRestarts); ordinal++ {
			e := s.PodEntry(ordinal)
			if token := k.request.Restart(e.Name); isNewToken(token, stored[e.Name]) {
				notes[e.Name], renewed = restartNote(token, e), append(renewed, e)
			} else if stored[e.Name] != "" {
				notes[e.Name] = stored[e.Name]
			}
		}
	}
	return s.Plan.Need(renewed...) && s.Remember(func(m *sts.Memory) { m.Restarts = notes })
}
