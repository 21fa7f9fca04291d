// Package evidence reads the folder that a run leaves, and defines its format.
//
// Use it to get at a run's requests, replies and scores from Go. [Open] opens a folder, and [Folder.BlockRuns] streams
// each case with what happened to it. Open checks nothing, so open a stranger's folder with package audit. For figures
// and pages, see packages analysis and report.
//
// A folder holds a [Design], a plan of [Block] values with every request's full messages, and, once it has been run, a
// hash-chained journal of [Record] values. docs/format specifies it byte for byte. Folders of earlier formats are read
// as the same types.
//
// Design hashes cover the JSON of a design and its blocks, so a new field of theirs is left out while it is unset.
package evidence
