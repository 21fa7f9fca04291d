// Package evidence defines labspec's on-disk format and reads it.
//
// A folder holds a frozen [Design], a plan of [Block] values with every request's full messages,
// and, once it has been run, a hash-chained journal of [Record] values. [Open] reads a folder and
// checks nothing; package audit decides whether it can be believed. docs/evidence.md specifies the
// format byte for byte.
//
// Every field added after format 1 is left out of the JSON while unset, so that upgrading labspec
// changes no hash.
package evidence
