//go:build !linux

package store

import "os"

func reserve(*os.File, int64) {}

func release(*os.File) {}
