// Package text makes a pass's messages, within what the server takes.
package text

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxMessage is the most that the note of an Event may hold.
const maxMessage = 1024

// Clip cuts a message short, if it must, between two characters.
func Clip(message string) string { return clip(message, maxMessage) }

func clip(message string, most int) string {
	if len(message) <= most {
		return message
	}
	return strings.ToValidUTF8(message[:most-len("...")], "") + "..."
}

const problemsOpen, problemsClose = " [problems: ", "]"

// WithProblems ends a message with how many problems there are of each reason, in place of any earlier count.
func WithProblems(message string, reasons []string) string {
	counts := map[string]int{}
	for _, reason := range reasons {
		counts[reason]++
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[reason], " ", reason))
	}
	count := problemsOpen + clip(strings.Join(parts, ", "), maxMessage/2) + problemsClose
	return clip(withoutProblems(message), maxMessage-len(count)) + count
}

func withoutProblems(message string) string {
	if i := strings.LastIndex(message, problemsOpen); i >= 0 && strings.HasSuffix(message, problemsClose) {
		return message[:i]
	}
	return message
}
