package health

// This file judges custom resources, by the words in vocabulary.go.

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

func custom(object fields) Status {
	spec, status, generation := object.at("spec"), object.at("status"), object.generation()
	// A suspended controller often observes nothing more, so this comes before the generation.
	if slices.ContainsFunc(pauseFields, func(name string) bool { return spec[name] == true }) {
		return suspended
	}
	if seen, ok := status.number("observedGeneration"); ok && seen < generation {
		return notObserved(generation)
	}
	verdict := worst{byConventions(spec, status, generation)}
	for _, name := range nestedLists {
		for _, item := range status.list(name) {
			verdict.add(byConditions(conditionsOf(item), generation, false))
		}
	}
	if verdict.State != Unknown {
		return verdict.Status
	}
	// Counts of zero are left out, so this is how a workload looks that has no member yet.
	if wanted, _ := firstNumber(spec, wantedFields); wanted > 0 && len(status) == 1 && status["observedGeneration"] != nil {
		return noStatus
	}
	return byHints(status, generation)
}

func byConventions(spec, status fields, generation int64) Status {
	phase := byPhase(status, phaseFields.Has)
	verdict := worst{byConditions(conditionsOf(status), generation, phase.State == Healthy)}
	verdict.add(phase)
	if verdict.State == Unknown {
		verdict.add(byPhase(status, namedLikePhase))
	}
	verdict.add(byReplicas(spec, status, verdict.State == Healthy))
	return verdict.Status
}

// byHints judges a status that follows no convention at its top. Weaker signs are read only where the stronger
// ones say nothing.
func byHints(status fields, generation int64) Status {
	var verdict worst
	for _, name := range slices.Sorted(maps.Keys(status)) {
		verdict.add(byConventions(nil, status.at(name), generation))
		if text, _ := status[name].(string); text != "" && meaning(name) == Failed && !strings.HasSuffix(name, "Time") {
			verdict.add(condition{name: name, status: text}.as(Failed))
		}
	}
	if verdict.State == Unknown {
		verdict.add(byPhase(status, func(name string) bool { return meaning(name) == Healthy || name == "message" || name == "reason" }))
	}
	if verdict.State != Unknown {
		return verdict.Status
	}
	isPhase := func(name string) bool {
		return (phaseFields.Has(name) || namedLikePhase(name)) && status.text(name) != ""
	}
	// A condition of unknown polarity may be a complaint, unless its reason says otherwise.
	unclear := func(c condition) bool {
		return meaning(c.name) == Unknown && (!c.isTrue() || meaning(c.reason) != Healthy)
	}
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Keys(status)), isPhase), slices.ContainsFunc(conditionsOf(status), unclear):
		return Status{Unknown, ReasonUnreadable, "its status is in words that no convention explains"}
	case status.written():
		return Status{Healthy, ReasonNoComplaint, "its controller has written a status, and reports nothing amiss"}
	}
	return noStatus
}

// worst keeps the first status of the worst state.
type worst struct{ Status }

var gravity = map[State]int{Healthy: 1, Progressing: 2, Suspended: 3, Failed: 4}

func (w *worst) add(status Status) {
	if w.Reason != ReasonUnobserved && (status.Reason == ReasonUnobserved || gravity[status.State] > gravity[w.State]) {
		w.Status = status
	}
}

func byConditions(all conditions, generation int64, summarized bool) Status {
	summarized = summarized || slices.ContainsFunc(all, func(c condition) bool { return summaries.Has(c.name) && c.isTrue() })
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

// byPhase reads the fields that hold a state in a word, and a switch named ready.
func byPhase(status fields, holdsPhase func(name string) bool) Status {
	var verdict worst
	for _, name := range slices.Sorted(maps.Keys(status)) {
		if name == "ready" {
			if ready := (condition{name: name, status: status.text(name)}); ready.isTrue() {
				verdict.add(ready.as(Healthy))
			} else if ready.isFalse() {
				verdict.add(ready.as(Progressing))
			}
		}
		if !holdsPhase(name) {
			continue
		}
		phase := status.text(name)
		for _, inner := range slices.Sorted(maps.Keys(phaseFields)) { // as in health: {status: Degraded}
			phase = cmp.Or(phase, status.at(name).text(inner))
		}
		if state := meaning(phase); state != Unknown {
			verdict.add(condition{name: name, status: phase}.as(state))
		}
	}
	return verdict.Status
}

func namedLikePhase(name string) bool {
	return slices.ContainsFunc(phaseEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) && !notNow.Has(words(name)[0])
}

// byReplicas compares the counts that the status has. A count of zero is often left out, so where nothing else
// vouches for the object, a total without a count of the available members is not enough.
func byReplicas(spec, status fields, vouched bool) Status {
	existing, counted := status.number("replicas")
	wanted, asked := firstNumber(spec, wantedFields)
	if !asked {
		wanted = existing
	}
	available, availableKnown := firstNumber(status, availableFields)
	updated, updatedKnown := firstNumber(status, updatedFields)
	switch {
	case !asked && !counted, !availableKnown && !counted:
		return Status{}
	case !availableKnown && vouched:
		available = existing
	case !availableKnown && !updatedKnown && existing == wanted && wanted > 0 && !asked:
		return Status{}
	}
	if !updatedKnown {
		updated = wanted
	}
	return pods{
		wanted: int32(wanted), existing: int32(existing), available: int32(available),
		updated: int32(updated), toUpdate: int32(toUpdate(spec.at("updateStrategy"), wanted)),
	}.status()
}

// toUpdate reads a strategy that is written like a StatefulSet's.
func toUpdate(strategy fields, wanted int64) int64 {
	if strategy.text("type") == "OnDelete" {
		return 0
	}
	partition, _ := strategy.at("rollingUpdate").number("partition")
	return wanted - partition
}

func firstNumber(f fields, names []string) (int64, bool) {
	for _, name := range names {
		if number, ok := f.number(name); ok {
			return number, true
		}
	}
	return 0, false
}
