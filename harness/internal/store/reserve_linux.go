package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserve sets disk blocks aside without changing the file's size or content.
func reserve(file *os.File, from, to int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, from, to-from) // it only saves time
}
