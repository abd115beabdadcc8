package main

import "log"

func Example_rollout() {
	if err := tourRollout(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Two pods, and the one that has reached v2 keeps crashing:
	//   NotReady: db-1 waits: it is broken.
	// The template is reverted:
	//   Broken: db-1 is outdated and broken, and is deleted.
	//   Missing: db-1 is created, since the set is short of a member.
	//   Complete: All members are up to date and available.
}
