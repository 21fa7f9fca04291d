package input

import "iter"

// KnownRows streams a table whose rows each have an id, for a caller that needs only ids and numbers from
// it, and knows which ids there are. So it takes what [Dir.Cases] must refuse: text in a legacy encoding,
// of which only the ASCII is kept, rows that end early, and rows that do not look like cases.
func (d Dir) KnownRows(name string) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		to := &collector{CaseOptions: CaseOptions{ID: "id"}, knownRows: true, yield: func(c Case) bool { return yield(c, nil) }}
		if err := d.collect(name, to); err != nil {
			yield(Case{}, d.inFile(name, err))
		}
	}
}
