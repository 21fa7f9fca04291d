package harness

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A load is the jobs of some cases, and the most calls that they could make.
type load struct{ jobs, calls int }

// shardLoads deals the cases out in turn, so that a sorted file gives like shards.
func (p Plan) shardLoads(of int) []load {
	loads := make([]load, of)
	for i, c := range p.caseLoads {
		loads[i%of].jobs += c.jobs
		loads[i%of].calls += c.calls
	}
	return loads
}

func (p Plan) jobsIn(shard Shard) int {
	if shard.Of == 0 {
		return p.Jobs
	}
	return p.shardLoads(shard.Of)[shard.Index-1].jobs
}

// shareOf splits each limit by the requests that the shards may need. It works out every shard's share, so
// that either all of them are refused or none.
func (p Plan) shareOf(shard Shard, protocol Protocol) (share evidence.Share, err error) {
	if shard == (Shard{}) {
		return share, nil
	}
	switch _, err := shard.MarshalText(); {
	case err != nil:
		return share, err
	case protocol.Looks > 0:
		return share, errors.New("a design with looks cannot be sharded: it stops on the results of all cases so far, which no shard sees. Run it whole, or leave out looks")
	case *protocol.Pause > 0:
		return share, fmt.Errorf("a run with a pause of %s cannot be sharded: a pause allows one request at a time, and shards send side by side. Set the pause to 0s, and limit the rate with rpm", protocol.Pause)
	case shard.Of > p.Cases:
		return share, fmt.Errorf("the plan has %s, too few for %d shards, since a case is never split; use at most %d", text.Count(p.Cases, "case"), shard.Of, p.Cases)
	}
	resends, loads := 0, p.shardLoads(shard.Of)
	if protocol.Resend != nil {
		resends = *protocol.Resend
	}
	part := func(name string, limit, least int64) (own int64) {
		weight, dealt := 0, int64(0)
		for i, l := range loads {
			weight += l.calls + l.jobs*resends
			upTo := new(big.Int).Mul(big.NewInt(limit), big.NewInt(int64(weight)))
			next := upTo.Div(upTo, big.NewInt(int64(p.MostCalls+p.Jobs*resends))).Int64() - dealt
			if dealt += next; i == shard.Index-1 {
				own = next
			}
			if limit > 0 && next < least {
				err = fmt.Errorf("%s is too small to share among %d shards: shard %d would get %d, and one request may need %d. Use fewer shards, or raise it", name, shard.Of, i+1, next, least)
			}
		}
		return own
	}
	// A request above its shard's tpm would go alone in every shard at once.
	largest := p.longestPrompt + max(p.longestReply, int64(protocol.MaxTokens))
	share = evidence.Share{
		Budget: int(part("budget", int64(protocol.Budget), 1)), TokenBudget: part("token_budget", protocol.TokenBudget, 1),
		MaxCost: evidence.Micros(part("max_cost", int64(capOf(protocol)), 1)), RPM: int(part("rpm", int64(protocol.RPM), 1)), TPM: part("tpm", protocol.TPM, largest),
	}
	return share, err
}
