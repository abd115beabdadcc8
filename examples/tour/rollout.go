package main

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// tourRollout heals a set whose last template was bad.
func tourRollout() error {
	r := rollout.Request{Name: "db", Replicas: ptr.To[int32](2), Current: "v1", Update: "v2", Now: time.Now()}
	r.Members = []rollout.Member{rolloutMember("db-0", 0, "v1"), rolloutMember("db-1", 1, "v2")}
	r.Members[1].Ready, r.Members[1].Broken = false, true
	if err := rolloutFollow("Two pods, and the one that has reached v2 keeps crashing:", r); err != nil {
		return err
	}
	r.Update = "v1"
	return rolloutFollow("The template is reverted:", r)
}

func rolloutMember(name string, ordinal int32, revision string) rollout.Member {
	return rollout.Member{Name: name, UID: types.UID(name + revision), Ordinal: ordinal, Revision: revision, Ready: true}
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
