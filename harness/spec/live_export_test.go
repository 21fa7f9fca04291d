package spec

import "time"

// SkipAhead moves the calendar by which live runs are named.
func SkipAhead(d time.Duration) { now = func() time.Time { return time.Now().Add(d) } }
