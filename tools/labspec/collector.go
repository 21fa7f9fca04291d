package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageRoom is about how much garbage a run lets gather, in bytes.
const garbageRoom = 10 << 20

// paceCollector sets the collector's share anew after each collection, until ctx ends. No one share
// serves: single requests keep so little that the default would collect every few dozen of them, and
// long episodes so much that it would double their memory.
func paceCollector(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbageRoom/(live[0].Value.Uint64()+1), 50), 300)))
	runtime.AddCleanup(&live[0], paceCollector, ctx) // live is garbage, so this runs after the next collection
}
