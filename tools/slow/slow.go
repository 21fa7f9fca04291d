// Package slow lets labspec's own tests be quick under make test, and thorough under make test-slow, which sets
// the build tag slow.
package slow

// Only skips a test unless the tag is set. It is for one that is large by nature: a calibration, an input at a limit,
// a real wait, or a long story of whole processes.
func Only(t interface{ Skip(...any) }) {
	if !tagged {
		t.Skip("it needs -tags slow")
	}
}

// Size is how much of a sweep to run: a sample, or with the tag the whole.
func Size[T any](sample, whole T) T {
	if tagged {
		return whole
	}
	return sample
}
