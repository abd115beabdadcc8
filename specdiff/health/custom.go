package health

// This file judges custom resources, by the words in vocabulary.go.

import "slices"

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
	switch verdict.State {
	case Healthy:
		return confirmed(verdict.Status, spec, status)
	case Unknown:
	default:
		return verdict.Status
	}
	// Counts of zero are left out, so this is how a workload looks that has no member yet.
	if wanted, _ := firstNumber(spec, wantedFields); wanted > 0 && len(status) == 1 && status["observedGeneration"] != nil {
		return noStatus
	}
	return byHints(status, generation)
}

// byConventions reads what a status, or a part of one, says of itself.
func byConventions(spec, status fields, generation int64) Status {
	all := conditionsOf(status)
	phase := worst{byPhase(status, phaseFields.Has)}
	phase.add(bySwitches(status, summarySwitches.Has))
	verdict := worst{byConditions(all, generation, phase.State == Healthy)}
	verdict.add(phase.Status)
	if verdict.State == Unknown {
		verdict.add(byPhase(status, namedLikePhase))
	}
	verdict.add(byCounts(spec, status, verdict.State == Healthy))
	if verdict.State == Unknown {
		verdict.add(bySwitches(status, isVerdictSwitch))
	}
	// Beside good news an error may be a leftover, and while work goes on so may the last one.
	if verdict.State == Unknown || verdict.State == Progressing {
		verdict.add(byErrors(status, verdict.State == Unknown))
	}
	return verdict.Status
}

// confirmed holds a good verdict against the rest of the status, unless the controller has summed that up itself.
func confirmed(good Status, spec, status fields) Status {
	if conditionsOf(status).summarized() || bySwitches(status, summarySwitches.Has).State == Healthy || hasEnded(status) {
		return good
	}
	verdict := worst{good}
	parts, _ := partsOf(status, isAboutNow)
	for _, p := range parts[1:] {
		// A part that is paused or switched off was most likely not asked for. Its generation may be another object's.
		if found := byConventions(nil, p.fields, 0); p.depth <= nearParts && found.State != Suspended && p.statesItself() {
			verdict.add(p.locate(found))
		}
	}
	if verdict.State == Healthy && byPhase(status, phaseFields.Has).State == Unknown && byCounts(spec, status, false).State != Healthy {
		if name := unreadPhase(status, phaseFields.Has); name != "" {
			return parts[0].unreadable(name)
		}
	}
	return verdict.Status
}

// byHints judges a status that follows no convention at its top. Weaker signs are read only where the stronger
// ones say nothing.
func byHints(status fields, generation int64) Status {
	parts, complete := partsOf(status, isAboutNow)
	verdict := worst{byParts(parts, generation)}
	if verdict.State == Unknown {
		parts, complete = partsOf(status, isLatest)
		verdict.add(byParts(parts, generation))
	}
	if verdict.State == Unknown {
		verdict.add(byPhase(status, func(name string) bool { return meaning(name) == Healthy || remarkFields.Has(name) }))
	}
	switch {
	case verdict.State != Unknown && verdict.State != Healthy:
		return verdict.Status
	case verdict.State == Unknown && !status.written():
		return noStatus
	case !complete:
		return Status{Unknown, ReasonUnreadable, "its status is too large or too deep to be read"}
	}
	for _, p := range parts {
		var name string
		switch {
		case verdict.State == Unknown:
			name = unreadVerdict(p.fields)
		case p.depth == 0: // one good part does not speak for the whole
			name = unreadConvention(p.fields)
		case byConventions(nil, p.fields, generation).State == Unknown: // nor for a sibling
			name = unreadPhase(p.fields, phaseFields.Has)
		}
		if name != "" {
			return p.unreadable(name)
		}
	}
	if verdict.State == Healthy {
		return verdict.Status
	}
	return Status{Healthy, ReasonNoComplaint, "its controller has written a status, in which nothing is a verdict"}
}

func byParts(parts []part, generation int64) Status {
	var verdict worst
	for _, p := range parts[1:] {
		verdict.add(p.locate(byConventions(nil, p.fields, generation)))
	}
	return verdict.Status
}

// worst keeps the first status of the worst state.
type worst struct{ Status }

var gravity = map[State]int{Healthy: 1, Progressing: 2, Suspended: 3, Failed: 4}

func (w *worst) add(status Status) {
	if w.Reason != ReasonUnobserved && (status.Reason == ReasonUnobserved || gravity[status.State] > gravity[w.State]) {
		w.Status = status
	}
}
