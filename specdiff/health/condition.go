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

// summarized reports whether a condition that speaks for the whole object is True.
func (all conditions) summarized() bool {
	return slices.ContainsFunc(all, func(c condition) bool { return summaries.Has(c.name) && c.isTrue() })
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

func byConditions(all conditions, generation int64, summarized bool) Status {
	summarized = summarized || all.summarized()
	current := slices.ContainsFunc(all, func(c condition) bool { return c.generation >= generation })
	var verdict worst
	for _, c := range all {
		state := c.state(summarized)
		switch {
		case !c.olderThan(generation):
			if state != Unknown {
				verdict.add(c.as(state))
			}
		// Beside current conditions, an old one of a step that runs only once is no sign of work to come.
		case summaries.Has(c.name) || vital.Has(c.name) || !current:
			return notObserved(generation)
		}
	}
	return verdict.Status
}

// state reads one condition. Beside a summary that is True, or a phase that is good,
// only the vital ones can count against the object.
func (c condition) state(summarized bool) State {
	if !c.isTrue() && (c.severity == "Info" || c.severity == "Warning") && !summaries.Has(c.name) {
		return Unknown
	}
	switch named := meaning(c.name); {
	case named == Healthy && c.isTrue() && endings.Has(c.name) && meaning(c.reason) == Failed:
		return Failed
	case named == Healthy && c.isTrue() && c.name == "Running" && !summarized && busyWords.Has(strings.ToLower(c.message)):
		return Progressing // it is the controller that runs, as in every operator that is made with Ansible
	case named == Healthy && c.isTrue():
		return Healthy
	case named == Healthy:
		all := words(c.name)
		if summarized && !vital.Has(c.name) && !vitalWords.Has(all[len(all)-1]) {
			return Unknown
		}
		return c.shortfall()
	case (named == Progressing || named == Unknown && !summarized) && c.isFalse() && meaning(c.reason) == Failed:
		return Failed
	case !c.isTrue():
		return Unknown
	case named == Progressing && meaning(c.reason) == Healthy: // a Deployment's Progressing stays True at the end
		return Unknown
	case named == Progressing:
		return c.shortfall()
	default:
		return named
	}
}

// shortfall tells by its reason why a condition is not as it should be.
func (c condition) shortfall() State {
	switch state := meaning(c.reason); {
	case state == Failed && (c.isFalse() || c.isTrue()), state == Suspended:
		return state
	case c.isFalse() && (c.severity == "Error" || verdicts.Has(c.name) && state != Progressing):
		return Failed
	}
	return Progressing
}
