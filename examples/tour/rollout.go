package main

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// tourRollout updates a control plane in place, and heals a set whose last template was bad.
func tourRollout() error {
	now := time.Date(2026, 1, 2, 15, 0, 0, 0, time.UTC)
	r := rollout.Request{Name: "cp", Replicas: ptr.To[int32](3), Current: "v1", Update: "v2", Now: now}
	r.Strategy = rollout.Strategy{Mode: rollout.Anonymous, MaxSurge: ptr.To(intstr.FromInt32(1))}
	for _, name := range []string{"cp-a", "cp-b", "cp-c"} {
		r.Members = append(r.Members, rolloutMember(name, 0, "v1"))
	}
	if err := rolloutFollow("Three machines that can be updated in place, while three must stay available:", r); err != nil {
		return err
	}

	r = rollout.Request{Name: "db", Replicas: ptr.To[int32](2), Current: "v1", Update: "v2", Now: now}
	r.Members = []rollout.Member{rolloutMember("db-0", 0, "v1"), rolloutMember("db-1", 1, "v2")}
	r.Members[1].Ready, r.Members[1].Broken = false, true
	if err := rolloutFollow("Two pods, and the one that has reached v2 keeps crashing:", r); err != nil {
		return err
	}
	r.Update = "v1"
	return rolloutFollow("The template is reverted:", r)
}

func rolloutMember(name string, ordinal int32, revision string) rollout.Member {
	return rollout.Member{Name: name, UID: types.UID(name + revision), Ordinal: ordinal, Revision: revision, Ready: true, Method: rollout.InPlace}
}

// rolloutFollow plans until there is nothing to send, in a cluster where every step succeeds at once.
func rolloutFollow(title string, r rollout.Request) error {
	fmt.Println(title)
	for {
		plan, err := rollout.Next(r)
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %s\n", plan.Reason, plan.Message)
		if len(plan.Steps) == 0 {
			return nil
		}
		r.Pending = plan.Pending
		for _, step := range plan.Steps {
			r.Members = slices.DeleteFunc(r.Members, func(m rollout.Member) bool { return m.Name == step.Name })
			if step.Action != rollout.Delete {
				r.Members = append(r.Members, rolloutMember(step.Name, step.Ordinal, step.Revision))
			}
		}
	}
}
