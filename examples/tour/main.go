// Command tour shows what each package of reconcilekit decides, and why. It needs no cluster.
package main

import (
	"fmt"
	"log"
)

var chapters = []struct {
	title string
	run   func() error
}{
	{"pass/children: which of my objects do I create, update or prune?", tourChildren},
	{"pass/statefulset: how does this database get a larger claim?", tourStatefulSet},
	{"specdiff: does the live object match, and what do I write?", tourSpecdiff},
	{"resize: can this pod change without a restart?", tourResize},
	{"revision: which revision is this template?", tourRevision},
	{"revision/rollout: which members change now?", tourRollout},
	{"capacity: what will this node hold?", tourCapacity},
	{"ephemeral: which claims does this pod need?", tourEphemeral},
}

func main() {
	for _, chapter := range chapters {
		fmt.Printf("== %s\n", chapter.title)
		if err := chapter.run(); err != nil {
			log.Fatal(err)
		}
		fmt.Println()
	}
}
