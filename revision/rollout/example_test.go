package rollout_test

import (
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

func ExampleNext() {
	var status struct{ Pending rollout.Pending } // part of the owner's status
	members := []rollout.Member{
		{Name: "db-0", UID: "4c1e", Ordinal: 0, Revision: "v1", Ready: true},
		{Name: "db-1", UID: "9a07", Ordinal: 1, Revision: "v1", Ready: true},
	}
	reconcile := func() {
		plan, err := rollout.Next(rollout.Request{
			Name: "db", Replicas: ptr.To[int32](2), Members: members,
			Current: "v1", Update: "v2", Pending: status.Pending, Now: time.Now(),
		})
		if err != nil {
			log.Fatal(err)
		}
		status.Pending = plan.Pending // store this before sending plan.Steps
		fmt.Printf("%d to send, %s: %s\n", len(plan.Steps), plan.Reason, plan.Message)
	}

	reconcile()
	reconcile() // the cache does not show the deletion yet, so db-0 is left alone
	members[1].Terminating = true
	reconcile()
	members = members[:1]
	reconcile()
	// Output:
	// 1 to send, Outdated: db-1 is outdated, and is deleted.
	// 1 to send, Outdated: db-1 is outdated, and is deleted.
	// 0 to send, Terminating: db-1 waits: it is being deleted.
	// 1 to send, Missing: db-1 is created, since the set is short of a member.
}

// The budget would allow all five members to go at once. The veto keeps a majority, and the rank keeps the
// primary for last.
func ExampleNext_quorum() {
	r := rollout.Request{Name: "db", Replicas: ptr.To[int32](5), Update: "v2", Now: time.Now()}
	r.Strategy = rollout.Strategy{Mode: rollout.Parallel, MaxUnavailable: ptr.To(intstr.FromString("100%"))}
	for i := range int32(5) {
		r.Members = append(r.Members, rollout.Member{Name: fmt.Sprint("db-", i), UID: "7be2", Ordinal: i, Revision: "v1", Ready: true})
	}
	inSync := map[string]bool{"db-0": true, "db-1": true, "db-2": true, "db-3": true, "db-4": true}

	r.Members[4].Rank = 1 // the primary
	r.Veto = func(candidate rollout.Member, _ rollout.Action, chosen []rollout.Member) string {
		left := len(inSync) - 1
		for _, m := range chosen {
			if inSync[m.Name] {
				left--
			}
		}
		if inSync[candidate.Name] && left < 3 {
			return "the quorum would be lost"
		}
		return ""
	}

	plan, err := rollout.Next(r)
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range append(plan.Steps, plan.Waits...) {
		fmt.Println(step.Message)
	}
	// Output:
	// db-3 is outdated, and is deleted.
	// db-2 is outdated, and is deleted.
	// db-0 waits: the quorum would be lost.
	// db-1 waits: the quorum would be lost.
	// db-4 waits: members of a lower rank come first.
}

// A machine has no marker, so the caller keeps InFlight on it. The step's reason says which write is due.
func ExampleNext_machine() {
	r := rollout.Request{Replicas: ptr.To[int32](1), Update: "v2", Now: time.Now()}
	r.Members = []rollout.Member{{Name: "cp-0", UID: "4c1e", Revision: "v1", Ready: true, Method: rollout.InPlace}}
	machine, upgraded := &r.Members[0], func() bool { return true }
	for {
		plan, err := rollout.Next(r)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(plan.Message)
		if plan.Status.Complete {
			break
		}
		r.Pending = plan.Pending
		switch step := plan.Steps[0]; {
		case step.Reason == rollout.ReasonSoaked:
			machine.Revision, machine.InFlight = step.Revision, nil
		case step.Reason == rollout.ReasonOutdated, machine.InFlight.Target != step.Revision:
			machine.InFlight = &rollout.InFlight{Target: step.Revision, Began: r.Now} // store it, then start the upgrade
		case step.Reason == rollout.ReasonInFlight && upgraded():
			machine.InFlight.Done = r.Now
		}
	}
	// Output:
	// cp-0 is outdated, and is updated in place.
	// cp-0 is being updated in place.
	// cp-0 has been updated in place and has soaked.
	// All members are up to date and available.
}

func ExampleFromPod() {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-2", UID: "d530", Labels: map[string]string{"controller-revision-hash": "v2"}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
			{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
		}},
	}
	member, err := rollout.FromPod(pod, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("ordinal %d at %s, ready: %t, broken: %t\n", member.Ordinal, member.Revision, member.Ready, member.Broken)
	// Output:
	// ordinal 2 at v2, ready: false, broken: true
}
