package specdiff

// WalkOnly switches off every shortcut: both arguments are converted and walked whole.
func WalkOnly() Option { return &settings{walkOnly: true} }

// SurelyMatches reports whether a call is answered without the walker.
func SurelyMatches(desired, live any, opts ...Option) bool {
	var c call
	return c.start(matching, desired, live, opts) == nil && c.matches
}
