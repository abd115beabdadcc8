package main

import "fmt"

func Example_statefulset() {
	if err := tourStatefulSet(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// A new database:
	//   Create StatefulSet db (Created)
	//   Ready is True: all children are ready
	// More CPU, with no restart:
	//   Update StatefulSet db (Updated)
	//   Patch Pod db-0/resize (ResourcesOnly)
	//   Ready is True: all children are ready
	// A smaller claim:
	//   Ready is False: StatefulSet db: Claim template data of StatefulSet db cannot shrink from 10Gi to 5Gi.
	// A larger one. The set is made anew around its running pod:
	//   Patch PersistentVolumeClaim data-db-0 (Expandable)
	//   Orphan StatefulSet db (Replacing)
	//   Create StatefulSet db (Replaced)
	//   Update StatefulSet db (Updated)
	//   Ready is True: all children are ready
}
