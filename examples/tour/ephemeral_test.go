package main

import "fmt"

func Example_ephemeral() {
	if err := tourEphemeral(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// A new pod, while somebody else has a claim named db-0-logs:
	//   data: Create (ClaimMissing)
	//   logs: Wait (ClaimConflict)
	// Once that claim is gone:
	//   data: Use (ClaimBound)
	//   logs: Create (ClaimMissing)
	// Before a second pod is created:
	//   NameCollision: Claim "db-0-data" is wanted by volume "0-data" of pod "db" and volume "data" of pod "db-0".
	// The template asks for another size:
	//   Expandable: Claim "db-0-data" can grow from 10Gi to 20Gi.
	//   Shrink: Claim "db-0-data" cannot shrink from 10Gi to 5Gi.
}
