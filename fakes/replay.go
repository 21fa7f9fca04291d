package fakes

import (
	"context"
	"fmt"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
)

// Replay audits the run in dir and serves its responses again, so that a changed scorer or analysis
// can be tried on real replies at no cost. The new run is marked simulated and names its source.
//
// Requests are matched by hash, and identical ones get their responses in the recorded order. A
// request with no response left is a transport failure. The options carry the source's temperature
// and output limit, which are part of the hash, and a virtual clock.
func Replay(dir string) (harness.Options, error) {
	folder, err := audit.Open(dir)
	if err != nil {
		return harness.Options{}, err
	}
	audited := folder.Audit
	if audited.Responses == 0 {
		return harness.Options{}, fmt.Errorf("%s holds no responses to replay; name a run that has some", dir)
	}
	recording := &recording{responses: map[string][]harness.Reply{}}
	for run, err := range folder.BlockRuns() {
		if err != nil {
			return harness.Options{}, err
		}
		for _, job := range run.Jobs {
			for _, try := range job.Attempts {
				if try.Result != nil && (try.Result.Class == evidence.ClassResponse || try.Result.Overflow) {
					recording.responses[try.RequestHash] = append(recording.responses[try.RequestHash], try.Result.Reply)
				}
			}
		}
	}
	source := audited.PlanHash
	if seal := audited.Segments[len(audited.Segments)-1].Seal; seal != "" {
		source = seal
	}
	recorded := folder.Setup
	deviations := harness.Deviations{Temperature: recorded.Deviations.Temperature, MaxTokens: recorded.Deviations.MaxTokens}
	if len(audited.Endings) > 0 {
		deviations.Concurrency = 1 // or episodes that begin alike would take each other's replies
	}
	return harness.Options{
		Clock:      NewClock(),
		Deviations: deviations,
		Transports: func(role string) (harness.Transport, error) {
			target, known := recorded.Targets[role]
			if !known {
				return nil, fmt.Errorf("%s has no role %q to replay; name a run of the same experiment", dir, role)
			}
			return replayer{recording, harness.Target{API: evidence.APIReplay, Model: target.Model, ReplayOf: source}}, nil
		},
	}, nil
}

type recording struct {
	mu        sync.Mutex
	responses map[string][]harness.Reply
}

type replayer struct {
	*recording
	target harness.Target
}

func (r replayer) Target() harness.Target { return r.target }

func (r replayer) Send(_ context.Context, request harness.Request) harness.Reply {
	hash, _ := request.Hash() // a request that cannot be hashed matches nothing
	r.mu.Lock()
	defer r.mu.Unlock()
	queue := r.responses[hash]
	if len(queue) == 0 {
		return harness.Reply{Class: evidence.ClassTransportError,
			Error: "the replayed run has no response to this request: it failed there, or its messages or parameters have changed"}
	}
	r.responses[hash] = queue[1:]
	return queue[0]
}
