package harness

import (
	"reflect"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/score"
)

// An Outlook says what a run would send, and what that would cost.
type Outlook struct {
	// Reused counts the jobs that earlier runs have replies for. An episode counts when it is unchanged
	// and was finished.
	Reused int
	// Assumed of those have an agent or an environment, whose code is taken to act as it did. If it does
	// not, they make new requests, so they leave Most without a bound too.
	Assumed int
	// Jobs are the others, and MostCalls the most requests that they could make, without retries.
	Jobs, MostCalls int
	// Likely takes [Plan.InputTokens]' rough count of the prompts, one call for each job, and a quarter of
	// the output limit. Most is the sum of the first tries' worst cases, but no more than max_cost. Without
	// max_cost it is nil for episodes, whose prompts grow by what tools return. Both are nil without prices.
	Likely, Most *evidence.Micros
	// Unpriced lists the roles that no price was found for.
	Unpriced []string
}

// Foresee checks the experiment, and works out its [Outlook]. It sends and writes nothing, and needs no
// key. A role that targets lacks is taken to be as it was in the reused runs, or else to have the dearest
// of the experiment's prices.
func Foresee(exp Experiment, targets map[string]Target, deviations Deviations, reuse []string) (Outlook, error) {
	plan, err := Inspect(exp)
	if err != nil {
		return Outlook{}, err
	}
	sources, err := openSources(reuse)
	if err != nil {
		return Outlook{}, err
	}
	f := &foresight{setup: evidence.Setup{Design: plan.Design, Deviations: deviations, Targets: map[string]Target{}}, prices: map[string]Price{}}
	for _, role := range plan.Roles {
		target, known := targets[role]
		for _, source := range sources {
			if !known {
				target, known = source.Setup.Targets[role]
			}
		}
		f.setup.Targets[role] = target
		price, priced := exp.Prices[target.Model]
		for _, other := range exp.Prices {
			if !known && (!priced || other.Input+other.Output > price.Input+price.Output) {
				price, priced = other, true
			}
		}
		if f.prices[role] = price; !priced {
			f.Unpriced = append(f.Unpriced, role)
		}
	}
	if len(sources) > 0 {
		if err := checkSources(sources, sources[0].Audit.Kind, f.setup.Targets); err != nil {
			return Outlook{}, err
		}
	}
	blocks := func(yield func(Block, error) bool) {
		for block, err := range exp.Blocks {
			if err == nil {
				block, err = completeBlock(block)
			}
			if !yield(block, err) {
				return
			}
		}
	}
	if f.stock, err = newStock(sources, f.setup, blocks); err != nil {
		return Outlook{}, err
	}
	if err := f.readEpisodes(sources); err != nil {
		return Outlook{}, err
	}
	counted := repeats{}
	for block, err := range blocks {
		if err != nil {
			return Outlook{}, err
		}
		f.add(block, counted.next(block))
	}
	return f.outlook(), nil
}

type foresight struct {
	Outlook
	setup  evidence.Setup
	prices map[string]Price
	stock  *stock
	// episodes are the sources' scored ones that this run would repeat, if their jobs are unchanged.
	episodes     map[owner][]evidence.BlockRun
	likely, most evidence.Micros
	unbounded    bool
}

func (f *foresight) readEpisodes(sources []*audit.Run) error {
	f.episodes = map[owner][]evidence.BlockRun{}
	for _, source := range sources {
		counted := repeats{}
		for run, err := range source.BlockRuns() {
			if err != nil {
				return err
			}
			repeat := counted.next(run.Block)
			for i, job := range run.Block.Jobs {
				otherTarget := func(role string) bool { return answerer(source.Setup.Targets[role]) != answerer(f.setup.Targets[role]) }
				if job.Episode != nil && run.Jobs[i].Response() != nil && !slices.ContainsFunc(rolesOf(job), otherTarget) &&
					reflect.DeepEqual(source.Setup.Protocol().Params, f.setup.Protocol().Params) {
					by := ownerOf(run.Block, job, repeat)
					f.episodes[by] = append(f.episodes[by], evidence.BlockRun{Block: Block{Jobs: []Job{job}}, Jobs: run.Jobs[i : i+1]})
				}
			}
		}
	}
	return nil
}

func (f *foresight) add(block Block, repeat int) {
	at := evidence.BlockRun{Block: block, Jobs: make([]evidence.JobRun, len(block.Jobs))}
	for i, job := range block.Jobs {
		outputs, missing := at.Outputs(i)
		request := f.setup.Request(job, outputs)
		if missing == "" && f.recall(job, request, ownerOf(block, job, repeat), &at.Jobs[i]) {
			f.Reused++
			if e := job.Episode; e != nil && (e.Agent != "" || e.Environment != nil) {
				f.Assumed, f.unbounded = f.Assumed+1, true
			}
			continue
		}
		calls, price, input, likelyInput := 1, f.prices[job.Role], mostInput(request), int64(0)
		if job.Episode != nil {
			calls, f.unbounded = job.Episode.MaxCalls, true
		}
		for _, m := range request.Messages {
			likelyInput += estimateTokens(m.Content)
		}
		for _, source := range block.Jobs {
			if missing != "" && slices.Contains(shownJobs(job), source.Name) {
				// Another tokenizer may spend several tokens on each of the first one's.
				limit := int64(f.setup.Request(source, nil).MaxTokens)
				input, likelyInput = input+4*limit, likelyInput+limit/4
			}
		}
		f.Jobs, f.MostCalls = f.Jobs+1, f.MostCalls+calls
		f.most += mostCost(price, input, int64(request.MaxTokens))
		f.likely += *price.Cost(evidence.Usage{Input: &likelyInput, Output: new(int64(request.MaxTokens+3) / 4)})
	}
}

// recall fills in a job's records from an earlier run, if it can.
func (f *foresight) recall(job Job, request Request, by owner, ran *evidence.JobRun) bool {
	if job.Episode != nil {
		for _, earlier := range f.episodes[by] {
			if was := earlier.Block.Jobs[0]; was.Role == job.Role && sameButForRole(was, job) {
				*ran = earlier.Jobs[0]
				return true
			}
		}
		return false
	}
	if f.stock == nil {
		return false
	}
	hash, _ := request.Hash() // one that has none matches nothing
	found := f.stock.take(hash, by, func(s *stocked) bool { return s.reply.Class == evidence.ClassResponse })
	if found == nil {
		return false
	}
	result := &evidence.Result{Reply: found.reply}
	if job.Score.Kind == evidence.ScoreOutput {
		result.Score = score.Response(job, found.reply, nil)
	}
	ran.Attempts = []*evidence.AttemptRun{{Result: result}}
	return true
}

func (f *foresight) outlook() Outlook {
	if len(f.Unpriced) > 0 {
		return f.Outlook
	}
	if f.Likely = &f.likely; !f.unbounded {
		f.Most = &f.most
	}
	if limit := capOf(f.setup.Design.Protocol); limit > 0 && (f.unbounded || limit < f.most) {
		f.Most = &limit
	}
	return f.Outlook
}
