package health

// This file tells a status that has nothing to say from one that says something which we cannot read.

import (
	"slices"
	"strings"
	"unicode"
)

// unreadPhase returns the name of a field that holds a phase in unknown words or as a number, or "".
func unreadPhase(status fields, holdsPhase func(name string) bool) string {
	for _, name := range status.names() {
		_, isNumber := status.number(name)
		if phase := phaseIn(status, name); holdsPhase(name) && (isNumber || phase != "" && meaning(phase) == Unknown) {
			return name
		}
	}
	return ""
}

// unreadConvention returns the name of a phase or a condition that means nothing to us, or "".
func unreadConvention(status fields) string {
	if name := unreadPhase(status, namedLikePhase); name != "" {
		return name
	}
	for _, c := range conditionsOf(status) {
		// A condition of unknown polarity may be a complaint, unless its reason says otherwise.
		if named := meaning(c.name); named == Unknown && (!c.isTrue() || meaning(c.reason) != Healthy) || named == Failed && !c.isFalse() {
			return "conditions[type=" + c.name + "]"
		}
	}
	return ""
}

// unreadVerdict returns the name of a field that could be a verdict, or "". It is for a status in which none was read.
func unreadVerdict(status fields) string {
	if name := unreadConvention(status); name != "" {
		return name
	}
	tallied := len(talliesOf(nil, status)) > 0 // and all are zero, or they would have been read
	for _, name := range status.names() {
		if _, isCount := countNamed(name); isCount && tallied {
			continue
		}
		if couldBeVerdict(status, name) {
			return name
		}
	}
	return ""
}

func couldBeVerdict(status fields, name string) bool {
	if phaseFields.Has(name) && (status[name] == nil || status[name] == "") {
		return true // there is a place for one, and the controller has yet to fill it
	}
	if endsIn(name, labelEndings) {
		return false
	}
	named := meaning(name)
	if number, isNumber := status.number(name); isNumber {
		c, isCount := countNamed(name)
		if isCount && (c.role == readyMembers || c.role == wantedMembers) && name != "available" && name != "total" {
			return true // it lacks the count to be held against
		}
		return named != Unknown && (named == Healthy) == (number == 0)
	}
	switch value := status[name].(type) {
	case bool:
		return named == Unknown && isVerdictSwitch(name)
	case string:
		return value != "" && (remarkFields.Has(name) || summarySwitches.Has(name) || named == Progressing) || isTrouble(value) && isLatest(name)
	case []any:
		return len(value) > 0 && named != Unknown && named != Healthy || slices.ContainsFunc(value, func(item any) bool {
			text, isText := item.(string)
			return isText && (name == "conditions" || isTrouble(text))
		})
	case map[string]any:
		return named == Failed && isLatest(name) && status.at(name).written()
	}
	return false
}

// isTrouble reports whether a text is written like a phase, and not like a name, and is no good one.
func isTrouble(text string) bool {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != ' ' }) {
		return false
	}
	state := meaning(text)
	return state != Unknown && state != Healthy
}
