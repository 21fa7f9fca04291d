package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

// A Hypothesis is a further spec of a live run. Its Matcher is given the run's folder.
type Hypothesis struct {
	Says    string
	Matcher types.GomegaMatcher
}

// Live registers an experiment's live suite, on the endpoint that the LABSPEC_ variables name. It
// asserts that the audit is consistent, that the run reached the end of its plan or stopped at a look, that it
// meets its min_complete and has most of its judges' ratings, and then each hypothesis. Wrong answers alone do not
// fail it.
//
// Nothing is sent unless the invariants hold and the design matches its frozen file. However often
// the suite is repeated or retried, one label and plan are paid for once. go test never caches its result. It stops
// in time for go test's own timeout, and the same command then goes on. Packages that run side by side share the pause.
func Live(exp harness.Experiment, hypotheses ...Hypothesis) bool {
	return LiveOn(transport.FromEnv(getenvUnlent), exp, hypotheses...)
}

// LiveOn is [Live] on transports of your own, such as harness.Use(harness.Func(...)).
func LiveOn(transports harness.Transports, exp harness.Experiment, hypotheses ...Hypothesis) bool {
	return ginkgo.Describe(title(exp, "live"), ginkgo.Ordered, ginkgo.ContinueOnFailure, ginkgo.Label("live"), func() {
		run := &liveRun{exp: exp}
		defaults, _ := exp.Origin.Defaults(exp.Design.Version) // spend reports the error
		var once sync.Once                                     // --flake-attempts runs the node again
		var err error
		ginkgo.BeforeAll(func(ctx ginkgo.SpecContext) {
			defeatTestCache()
			surviveClosedPipe()
			lendKeysTo(exp)
			once.Do(func() { err = run.spend(ctx, transports) })
			must(err)
		}, gracePeriod(cmp.Or(exp.Design.Protocol.Timeout, defaults.Protocol.Timeout)))

		ginkgo.It("leaves evidence that passes the audit", run.showReport)
		ginkgo.It("reaches the end of its plan", run.checkFinished)
		ginkgo.It("completes enough of its blocks and ratings", run.checkComplete)
		for _, hypothesis := range hypotheses {
			ginkgo.It(hypothesis.Says, func() { run.check(hypothesis.Matcher) })
		}
	})
}

// gracePeriod lets the requests in flight at a Ctrl-C be recorded.
func gracePeriod(timeout harness.Duration) ginkgo.GracePeriod {
	deviations, _ := harness.DeviationsFromEnv(os.Getenv) // spend reports the error
	return ginkgo.GracePeriod(time.Duration(max(timeout, deviations.Timeout)) + 10*time.Second)
}

type liveRun struct {
	exp harness.Experiment
	dir string
	// cause says why the run stopped, if this process ran it.
	cause    string
	audited  *audit.Run
	assessed analysis.Assessment
}

// evidence audits the run once for all its specs, and fails each of them if the audit fails.
func (r *liveRun) evidence() *audit.Run {
	ginkgo.GinkgoHelper()
	if r.audited == nil {
		var err error
		r.audited, err = audit.Open(r.dir)
		must(err)
	}
	return r.audited
}

func (r *liveRun) assessment() analysis.Assessment {
	ginkgo.GinkgoHelper()
	if r.assessed.Result == nil {
		var err error
		r.assessed, err = analysis.Assess(r.evidence())
		must(err)
	}
	return r.assessed
}

func (r *liveRun) showReport() {
	var results strings.Builder
	must(report.WriteResult(&results, r.evidence(), r.assessment().Result, report.Text))
	ginkgo.AddReportEntry("evidence in "+r.dir, results.String())
}

func (r *liveRun) checkFinished() {
	run := r.evidence()
	if !run.Audit.Stop.Finished() {
		ginkgo.Fail(r.whyStopped(run))
	}
	if advice := r.advice(run); advice != "" {
		ginkgo.AddReportEntry("the run has gaps", advice)
	}
}

func (r *liveRun) whyStopped(run *audit.Run) string {
	why := strings.TrimSpace(fmt.Sprintf("In %s, %s.\n%s", run.Dir, account(run.Audit), r.cause))
	if run.Audit.Stop == evidence.StopUnfinished {
		why += " It was cut off, or another process is still running it."
	}
	return why + "\n" + r.advice(run) + "\n" + forNewRun
}

func (r *liveRun) checkComplete() {
	a := r.assessment()
	if a.LostRatings != "" {
		warn(a.LostRatings)
	}
	if a.Failure != "" {
		ginkgo.Fail(fmt.Sprintf("In %s: %s\n%s", r.dir, a.Failure, cmp.Or(r.advice(r.evidence()), forNewRun)))
	}
}

func (r *liveRun) check(hypothesis types.GomegaMatcher) {
	if r.evidence().Setup.Shard.Of > 0 {
		ginkgo.Skip("a shard settles no hypothesis; when all have run, run the suite with LABSPEC_SHARD=merge")
	}
	var folder any = r.dir // all that other people's matchers take
	if _, ours := hypothesis.(*matcher); ours {
		folder = r.evidence()
	}
	gomega.NewWithT(ginkgo.GinkgoT()).Expect(folder).To(hypothesis)
}

// spend is the only place that sends. The specs only read what it left.
func (r *liveRun) spend(ctx context.Context, transports harness.Transports) error {
	r.exp = r.exp.OfSplit(evidence.Split(os.Getenv("LABSPEC_SPLIT")))
	plan, err := frozenPlan(r.exp)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	folders, err := runFoldersOf(plan.Design.Experiment)
	if err != nil {
		return err
	}
	if merging() {
		r.dir, err = folders.merge(plan.DesignHash)
		return err
	}
	opts, resume, err := settingsFromEnv(transports)
	if err != nil {
		return err
	}
	planHash, err := opts.PlanHash(plan)
	if err != nil {
		return err
	}
	r.dir, err = folders.choose(planHash, resume, opts)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(r.dir); err != nil {
		return r.send(ctx, plan, opts, nil)
	}

	earlier, err := audit.Open(r.dir)
	if err != nil {
		return err
	}
	stop := earlier.Audit.Stop
	mayResume := stop == evidence.StopDeadline || resume && canResume(stop)
	switch {
	case earlier.Audit.PlanHash != planHash:
		return fmt.Errorf("%s holds another plan than its name says; move it away. %s", r.dir, forNewRun)
	case stop.Finished() && folders.label == "" && mayBeRedeployed(earlier.Folder):
		return fmt.Errorf("nothing was sent: %s holds a service's earlier replies, and it may have changed since; "+
			"give its entry in models a version. %s", r.dir, forNewRun)
	case stop.Finished():
		if err := checkSameCode(r.exp, earlier); err != nil {
			return fmt.Errorf("nothing was sent: %w\n%s", err, forNewRun)
		}
		ginkgo.AddReportEntry("nothing was sent", r.dir+" holds a finished run, which is audited again. "+forNewRun)
		r.audited = earlier
		return nil
	case !mayResume || earlier.Manifest.Format != evidence.Format:
		return errors.New("nothing was sent. " + r.whyStopped(earlier))
	}
	if left, _ := harness.RemainderOf(earlier.Folder); left.Wasted > 0 {
		answers := text.Count(left.Wasted, "answer")
		warn(fmt.Sprintf("this resume pays for %s that cannot be compared. %s", answers, r.advice(earlier)))
	}
	return r.send(ctx, plan, opts, earlier)
}

// send starts the run, or resumes it if there is an earlier part.
func (r *liveRun) send(ctx context.Context, plan harness.Plan, opts harness.Options, earlier *audit.Run) (err error) {
	jobs := plan.Jobs
	if len(opts.Reuse) > 0 {
		jobs = 0 // how many need a pause is not known yet, and the deadline still stops the run in time
	} else if earlier != nil {
		jobs = earlier.Audit.NotRun
	}
	protocol := evidence.Setup{Design: plan.Design, Deviations: opts.Deviations}.Protocol()
	opts.Deadline, err = deadline(jobs, time.Duration(*protocol.Pause))
	if err != nil {
		return err
	}
	var summary harness.Summary
	if earlier == nil {
		summary, err = harness.Run(ctx, r.exp, r.dir, opts)
	} else {
		summary, err = harness.Resume(ctx, r.dir, opts.With(r.exp))
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("nothing was sent: another process has just claimed %s; wait for it. %s", r.dir, forNewRun)
	}
	r.cause = strings.TrimSpace(summary.Cause + "\n" + strings.Join(summary.Batches, "\n"))
	if summary.Stop == evidence.StopInterrupted || summary.Stop == evidence.StopUnfinished {
		// The specs that would say so are not run.
		if run, err := audit.Open(r.dir); err == nil {
			ginkgo.AddReportEntry("the run was cut short", r.whyStopped(run))
		}
	}
	return err
}

// mayBeRedeployed is true of an earlier command's run that asked a service without a version.
func mayBeRedeployed(run *evidence.Folder) bool {
	for _, target := range run.Setup.Targets {
		if target.API == evidence.APIHTTP && target.Version == "" {
			return run.Manifest.Created.Before(processStart)
		}
	}
	return false
}

func merging() bool { return os.Getenv("LABSPEC_SHARD") == "merge" }

func settingsFromEnv(transports harness.Transports) (opts harness.Options, resume bool, err error) {
	if opts, err = harness.OptionsFromEnv(os.Getenv); err != nil {
		return opts, false, err
	}
	opts.Transports, opts.Progress, opts.Warn = transports, harness.LogProgress(ginkgo.GinkgoWriter), warn
	for i, dir := range opts.Reuse {
		opts.Reuse[i] = inModule(dir)
	}
	if resume, err = isSet("LABSPEC_RESUME"); err != nil {
		err = fmt.Errorf("%w. To choose the run, set LABSPEC_RUN to its label", err)
	}
	return opts, resume, err
}

// advice says how to fill a run's gaps, and is empty if no request could.
func (r *liveRun) advice(run *audit.Run) string {
	resume := "run the same command with LABSPEC_RESUME=1"
	if run.Audit.Stop == evidence.StopDeadline {
		resume = "run the same command again; -timeout 0 -ginkgo.timeout=0 lets it finish in one go"
	}
	left, err := harness.RemainderOf(run.Folder)
	if err != nil {
		return err.Error()
	}
	a := run.Audit
	summary := harness.Summary{Stop: a.Stop, Cause: r.cause, Attempts: a.Attempts, Planned: a.Planned}
	summary.Gaps = left.Lost + left.Open
	return left.Advice(summary, resume, rerunSettings(run, left.Rerun(a.Stop)), "the design")
}

// rerunSettings also clears those of the stopped run that would keep a new one from starting.
func rerunSettings(run *audit.Run, change harness.Rerun) string {
	var settings, cleared []string
	if change.Reuse {
		settings = append(settings, "LABSPEC_REUSE="+text.ShellWord(run.Dir))
	} else {
		cleared = append(cleared, "LABSPEC_RESUME")
	}
	if change.Variable != "" {
		settings = append(settings, change.Variable+"="+text.ShellWord(change.Value))
	}
	if len(settings) == 0 { // the plan is the same, so only a label tells the runs apart
		settings = append(settings, "LABSPEC_RUN="+now().Format("2006-01-02T15.04.05"))
	}
	if merging() {
		cleared = append(cleared, "LABSPEC_SHARD")
	}
	for _, variable := range cleared {
		if os.Getenv(variable) != "" {
			settings = append(settings, variable+"=")
		}
	}
	return "run the same command with " + strings.Join(settings, " ")
}
