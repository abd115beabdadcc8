package main

import "log"

func Example_revision() {
	if err := tourRevision(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// An operator takes over from a StatefulSet, with a bare template:
	//   UpToDate: Revision db-5678c47855 holds the template.
	//   write: Adopt db-5678c47855
	// Someone writes the CPU limit as 1000m:
	//   UpToDate: Revision db-5678c47855 holds the template.
	// Then asks for a new image and more CPU:
	//   NewTemplate: The template is new, and becomes revision db-vz6dnxx94z.
	//   write: Create db-vz6dnxx94z
	// And takes it back:
	//   RolledBack: The template is back at revision db-5678c47855.
	//   write: Renumber db-5678c47855
}
