package health

// This file reads the single fields in which a custom resource tells how it stands.

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// byPhase reads the fields that hold a state in a word.
func byPhase(status fields, holdsPhase func(name string) bool) Status {
	var verdict worst
	for _, name := range status.names() {
		if !holdsPhase(name) {
			continue
		}
		phase := phaseIn(status, name)
		state := meaning(phase)
		if all := words(phase); state == Unknown && slices.ContainsFunc(all, warningWords.Has) && !isNegated(all) {
			state = Progressing
		}
		if state != Unknown {
			verdict.add(condition{name: name, status: phase}.as(state))
		}
	}
	return verdict.Status
}

func phaseIn(status fields, name string) string {
	phase := status.text(name)
	for _, inner := range sets.List(phaseFields) { // as in health: {status: Degraded}
		phase = cmp.Or(phase, status.at(name).text(inner))
	}
	return phase
}

func namedLikePhase(name string) bool { return endsIn(name, phaseEndings) && isAboutNow(name) }

func endsIn(name string, endings sets.Set[string]) bool {
	all := words(name)
	return len(all) > 0 && endings.Has(all[len(all)-1])
}

func isAboutNow(name string) bool { return !slices.ContainsFunc(words(name), notNow.Has) }

// isLatest also takes a field such as lastOperation, which is the best that a status without other news has.
func isLatest(name string) bool { return isAboutNow(strings.TrimPrefix(name, "last")) }

// hasEnded reports whether the phase says that a run is over.
func hasEnded(status fields) bool {
	return slices.ContainsFunc(sets.List(phaseFields), func(name string) bool {
		all := words(phaseIn(status, name))
		return len(all) == 1 && finalWords.Has(all[0])
	})
}

// bySwitches reads booleans as it would conditions of their names.
func bySwitches(status fields, counts func(name string) bool) Status {
	var verdict worst
	for _, name := range status.names() {
		c := condition{name: name, status: status.text(name)}
		if !c.isTrue() && !c.isFalse() || !counts(name) {
			continue
		}
		if state := c.state(false); state != Unknown {
			verdict.add(c.as(state))
		}
	}
	return verdict.Status
}

func isVerdictSwitch(name string) bool {
	return isAboutNow(name) && !slices.ContainsFunc(words(name), settingWords.Has)
}

// byErrors reads the fields that hold what went wrong. With orHints it also takes the last error, and any text
// under a name that tells of trouble.
func byErrors(status fields, orHints bool) Status {
	for _, name := range status.names() {
		text, _ := status[name].(string)
		items, _ := status[name].([]any)
		if text == "" && len(items) == 0 && !status.at(name).written() || endsIn(name, labelEndings) || meaning(name) != Failed {
			continue
		}
		if c := (condition{status: text}); c.isFalse() || text == "0" {
			continue
		}
		if slices.ContainsFunc(words(name), errorWords.Has) && (orHints || isAboutNow(name)) || orHints && text != "" {
			if len(items) > 0 {
				first := fields{"item": items[0]}
				text = cmp.Or(first.text("item"), first.at("item").text("message"))
			}
			return condition{name: name, status: cmp.Or(text, "set"), message: status.at(name).text("message")}.as(Failed)
		}
	}
	return Status{}
}
