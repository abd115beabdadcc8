package main

import "fmt"

func Example_statefulset() {
	if err := tourStatefulSet(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// A new database:
	//   Create StatefulSet db
	//   Ready is False (Unobserved): StatefulSet db is created.
	// A smaller claim:
	//   Ready is False (Shrink): Claim template data of StatefulSet db cannot shrink from 10Gi to 5Gi.
	// A larger one. The template follows once the server shows the new size:
	//   Patch PersistentVolumeClaim data-db-0
	//   Ready is False (Expanding): Claim data-db-0 is growing.
}
