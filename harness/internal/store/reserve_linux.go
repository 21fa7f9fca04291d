package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserve sets disk blocks aside without changing the file's size or content.
func reserve(file *os.File, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size) // it only saves time
}

// release gives back the blocks beyond the file's end.
func release(file *os.File) {
	if info, err := file.Stat(); err == nil {
		_ = file.Truncate(info.Size())
	}
}
