package health

import (
	"slices"
	"strings"
)

// A condition is one entry of a list of conditions. The zero value stands for one that is not there.
type condition struct {
	name, status, reason, message, severity, time string
	generation                                    int64 // zero if it records none
}

type conditions []condition

// conditionsOf reads the conditions of a status. Where they are a log, the latest of each type stands.
func conditionsOf(status fields) conditions {
	var all conditions
	places := map[string]int{}
	for _, item := range status.list("conditions") {
		c := condition{
			name: item.text("type"), status: item.text("status"), reason: item.text("reason"), message: item.text("message"),
			severity: item.text("severity"), time: item.text("lastTransitionTime"),
		}
		c.generation, _ = item.number("observedGeneration")
		if place, seen := places[c.name]; !seen {
			places[c.name] = len(all)
			all = append(all, c)
		} else if c.time >= all[place].time {
			all[place] = c
		}
	}
	return all
}

func (all conditions) find(name string) condition {
	if i := slices.IndexFunc(all, func(c condition) bool { return c.name == name }); i >= 0 {
		return all[i]
	}
	return condition{}
}

func (c condition) isTrue() bool  { return strings.EqualFold(c.status, "true") }
func (c condition) isFalse() bool { return strings.EqualFold(c.status, "false") }

func (c condition) olderThan(generation int64) bool {
	return 0 < c.generation && c.generation < generation
}

// as gives the status that the condition is the ground for. The reason is ours, since theirs may be any text.
func (c condition) as(state State) Status {
	return Status{state, reasons[state], explain(c.name+" is "+c.status, c.reason, c.message)}
}

var reasons = map[State]string{
	Progressing: "NotReady", Healthy: "Ready", Failed: "Failed", Suspended: "Suspended", Terminating: "Terminating",
}
