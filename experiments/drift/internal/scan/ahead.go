package scan

import (
	"context"
	"io"
	"sync"
)

const (
	chunkSize   = 256 << 10
	chunksAhead = 8
)

type chunk struct {
	data [chunkSize]byte
	size int
	err  error // what follows the data
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// An aheadReader hands over what another goroutine has read.
type aheadReader struct {
	ctx     context.Context
	ready   <-chan *chunk
	current *chunk
	taken   int
	err     error
}

// readAhead reads src in a goroutine, which ends with src or with ctx.
func readAhead(ctx context.Context, src io.Reader) io.Reader {
	ready := make(chan *chunk, chunksAhead)
	go func() {
		for last := false; !last; {
			c := chunks.Get().(*chunk)
			for c.size, c.err = 0, nil; c.size < chunkSize && c.err == nil; {
				var n int
				n, c.err = src.Read(c.data[c.size:])
				c.size += n
			}
			last = c.err != nil
			select {
			case ready <- c:
			case <-ctx.Done():
				return
			}
		}
	}()
	return &aheadReader{ctx: ctx, ready: ready}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	if r.current == nil {
		if r.err != nil {
			return 0, r.err
		}
		if err := r.ctx.Err(); err != nil {
			return 0, err
		}
		select {
		case r.current = <-r.ready:
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
	n := copy(p, r.current.data[r.taken:r.current.size])
	if r.taken += n; r.taken == r.current.size {
		r.err = r.current.err
		chunks.Put(r.current)
		r.current, r.taken = nil, 0
	}
	return n, nil
}
