package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/labspec/labspec/harness/internal/store"
)

// pace is what this segment has seen of the endpoint's speed.
type pace struct {
	replies int
	// sending and queued add up the time in requests, and in waiting for other processes.
	sending, queued time.Duration
	slowest         time.Duration
}

func (p *pace) observe(elapsed time.Duration) {
	p.replies++
	p.sending += elapsed
	p.slowest = max(p.slowest, elapsed)
}

// estimate is the time that some jobs take one after another, each with its pause.
func (p *pace) estimate(jobs int, pause time.Duration) time.Duration {
	return time.Duration(jobs) * (pause + (p.sending+p.queued)/time.Duration(max(p.replies, 1)))
}

// inTime says whether some more jobs are likely to end before the deadline, with time to spare.
func (e *executor) inTime(jobs int, spare time.Duration) bool {
	if e.Deadline.IsZero() {
		return true
	}
	start := latest(e.clock.now(), e.holdUntil)
	return start.Add(e.pace.estimate(jobs, e.pause()) - e.pause() + spare).Before(e.Deadline)
}

// A pacer keeps the pause between processes that share an endpoint, as go test's packages do. It
// holds a lock in the user's cache folder for each attempt, and leaves the finish time beside it.
type pacer struct {
	pause time.Duration
	lock  *flock.Flock
}

func (p *pacer) acquire(ctx context.Context, target Target) error {
	endpoint := fmt.Sprintf("%q %q", target.BaseURL, target.Command)
	if target.BaseURL == "" && len(target.Command) == 0 {
		endpoint = target.Model
	}
	dir, err := store.UserDir("pacing")
	lock := flock.New(filepath.Join(dir, fmt.Sprintf("%.16x.lock", sha256.Sum256([]byte(endpoint)))))
	if err == nil {
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		return fmt.Errorf("cannot share the pause with other processes: %w; make %s writable", err, dir)
	}
	var last time.Time
	if text, err := os.ReadFile(lock.Path() + ".last"); err == nil && last.UnmarshalText(text) == nil {
		if err := (realClock{}).Sleep(ctx, min(p.pause, p.pause-time.Since(last))); err != nil {
			_ = lock.Unlock()
			return err
		}
	}
	p.lock = lock
	p.stamp() // in case this process is killed with the request in flight
	return nil
}

// stamp is best effort: the lock's folder is writable, and the run's own pause does not rely on it.
func (p *pacer) stamp() {
	_ = os.WriteFile(p.lock.Path()+".last", []byte(time.Now().Format(time.RFC3339Nano)), 0o600)
}

func (p *pacer) held() bool { return p.lock != nil }

func (p *pacer) release() {
	if p == nil || !p.held() {
		return
	}
	p.stamp()
	_ = p.lock.Unlock()
	p.lock = nil
}
