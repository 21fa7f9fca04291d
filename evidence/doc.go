// Package evidence defines labspec's on-disk format and reads it.
//
// A folder holds a frozen [Design], a plan of [Block] values with every request's full messages,
// and, once it has been run, a hash-chained journal of [Record] values. [Open] reads a folder and
// checks nothing; package audit decides whether it can be believed. docs/format/README.md specifies the
// format byte for byte. Folders of earlier formats are read as the same types.
//
// Design hashes cover the JSON of a design and its blocks, so a new field of theirs is left out while it is unset.
package evidence
