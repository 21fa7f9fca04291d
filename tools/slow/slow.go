// Package slow lets labspec's own tests be quick under make test, and thorough under make test-slow, which sets
// the build tag slow.
package slow

// Only skips a test that is large by nature, unless the tag is set.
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
