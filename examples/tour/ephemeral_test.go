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
	// The template asks for another size:
	//   Expandable: Claim "db-0-data" can grow from 10Gi to 20Gi.
	//   Shrink: Claim "db-0-data" cannot shrink from 10Gi to 5Gi.
}
