// Package text keeps a pass's messages within what the server takes.
package text

import "strings"

// maxMessage is the most that the note of an Event may hold.
const maxMessage = 1024

// Clip cuts a message short, if it must, between two characters.
func Clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-len("...")], "") + "..."
}
