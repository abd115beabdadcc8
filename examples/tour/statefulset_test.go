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
	//   Patch StatefulSet db (Updated)
	//   Patch Pod db-0/resize (ResourcesOnly)
	//   Patch StatefulSet db/status (CompleteRollout)
	//   Ready is True: all children are ready
	// A smaller claim:
	//   Ready is False: StatefulSet db: its claim template data cannot shrink from 10Gi to 5Gi. Ask for the size that it has
	// A larger one. The set is made anew around its running pod:
	//   Patch PersistentVolumeClaim data-db-0 (Expandable)
	//   Orphan StatefulSet db (Replacing)
	//   Create StatefulSet db (Replaced)
	//   Update StatefulSet db (FinishSet)
	//   Patch StatefulSet db (Updated)
	//   Ready is True: all children are ready
}
