// Package input reads the files that people bring to an experiment: configs,
// cases, prompts and frozen designs.
//
// How a file was saved does not change what is read. A byte-order mark,
// Windows line ends, semicolons or a title above the header all give
// the same values as the clean file, and so the same design hash. Values stay
// as typed: 007 is not 7. Where a file could mean two things, the package
// does not guess. Its error names the file, the line and the remedy.
//
// Cases may be CSV, TSV, JSON, JSON Lines or YAML, plain or in gzip. Importing
// the packages parquet and xlsx, below this one, adds those formats.
//
// docs/config.md lists the accepted forms and the limits of size and nesting.
package input
