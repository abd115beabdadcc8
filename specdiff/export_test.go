package specdiff

// SurelyMatches is the fast path alone.
func SurelyMatches(desired, live any, opts ...Option) bool {
	settings, err := settingsOf(opts)
	return err == nil && settings.surelyMatches(desired, live)
}

// Walk is Compare without the fast path.
func Walk(desired, live any, opts ...Option) (Diff, error) {
	settings, err := settingsOf(opts)
	if err != nil {
		return nil, err
	}
	c, err := newComparison(desired, live, settings)
	if err != nil {
		return nil, err
	}
	result, err := c.run()
	return result.diff, err
}
