package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing/fstest"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/store"
)

// Offline registers an experiment's offline suite: a spec for each invariant, the frozen-design
// check, and a drill of the real executor on fakes. With LABSPEC_FREEZE=1 it writes a frozen
// version that does not exist yet. A design with no frozen/ folder passes as a draft. Call it at the top level or
// inside a container.
//
// If the experiment's agent is Go code, the suite runs that code on the replies of the latest committed live run, and
// fails with a diff if its requests have changed. It then checks the hypotheses, which need such a run.
func Offline(exp harness.Experiment, hypotheses ...Hypothesis) bool {
	return ginkgo.Describe(title(exp, "offline"), func() {
		ginkgo.BeforeEach(func() {
			watchInputs(exp)
			lendKeysTo(exp)
		})
		if exp.Err != nil {
			ginkgo.It("can be built", func() { must(exp.Err) })
			return
		}
		for _, invariant := range exp.AllInvariants() {
			ginkgo.It(invariant.Name(), func() { must(invariant.Check(exp)) })
		}
		ginkgo.It("matches its frozen design", func() { checkFrozen(exp) })
		ginkgo.Describe("on fakes,", func() { describeDrill(exp) })
		if len(hypotheses) > 0 || hasGoAgent(exp) {
			describeReplay(exp, hypotheses)
		}
	})
}

func checkFrozen(exp harness.Experiment) {
	if os.Getenv("LABSPEC_FREEZE") == "1" {
		frozen, err := harness.Freeze(exp)
		must(err)
		if frozen.Wrote {
			ginkgo.AddReportEntry("wrote "+frozen.Path, frozen.Diff)
		}
		return
	}
	plan, err := frozenPlan(exp)
	if errors.As(err, new(notFrozen)) && isDraft(exp) {
		ginkgo.AddReportEntry("draft", "The design is not frozen. Before you claim a result, run: "+freezeCommand(exp))
		err = nil
	}
	must(err)
	for _, warning := range plan.Warnings {
		warn(warning)
	}
}

func title(exp harness.Experiment, suite string) string {
	name := fmt.Sprintf("%s v%d", cmp.Or(exp.Design.Experiment, "the experiment"), cmp.Or(exp.Design.Version, 1))
	if exp.Origin.Config != "" {
		name += " (" + filepath.ToSlash(filepath.Join(exp.Origin.Dir, exp.Origin.Config)) + ")"
	}
	return name + ", " + suite + ":"
}

func warn(warning string) { ginkgo.AddReportEntry("warning", text.Line(warning)) }

// must fails with the error's own text, which Gomega would bury in a dump of its fields.
func must(err error) {
	ginkgo.GinkgoHelper()
	switch {
	case err == nil:
	case inSpec():
		ginkgo.Fail(err.Error())
	default:
		panic(fmt.Errorf("labspec: %w", err)) // There is no testing.T to fail.
	}
}

// inSpec says whether Ginkgo is running a spec, or a node of the suite such as BeforeSuite. The
// report of a suite's last node outlasts the suite, but has its end time by then.
func inSpec() bool {
	report := ginkgo.CurrentSpecReport()
	node := report.LeafNodeType
	return node == types.NodeTypeIt || node != types.NodeTypeInvalid && report.EndTime.IsZero()
}

// watchInputs shows go test's cache the files that the design came from. It does not see those
// that were read while the package was initialized.
func watchInputs(exp harness.Experiment) {
	for _, path := range exp.Origin.Inputs {
		if file, err := os.Open(path); err == nil {
			_ = file.Close()
		}
	}
}

// frozenPlan fails unless the invariants hold and the design matches a frozen file.
func frozenPlan(exp harness.Experiment) (harness.Plan, error) {
	plan, err := harness.Inspect(exp)
	if err == nil && !plan.Frozen {
		file := filepath.Join(exp.Origin.Dir, "frozen", fmt.Sprintf("v%d.json", plan.Design.Version))
		err = notFrozen{fmt.Errorf("%s v%d is not frozen: %s does not exist.\nWhen the design is ready, run: %s",
			plan.Design.Experiment, plan.Design.Version, file, freezeCommand(exp))}
	}
	return plan, err
}

type notFrozen struct{ error }

// isDraft is true until a first version is frozen. From then on, CI must notice one that is not.
func isDraft(exp harness.Experiment) bool {
	_, err := os.Stat(filepath.Join(exp.Origin.Dir, "frozen"))
	return exp.Origin.FS == nil && errors.Is(err, fs.ErrNotExist)
}

func freezeCommand(exp harness.Experiment) string {
	if exp.Origin.Config == "" || exp.Origin.FS != nil {
		return "LABSPEC_FREEZE=1 go test ."
	}
	return "labspec freeze " + text.ShellWord(filepath.Join(exp.Origin.Dir, exp.Origin.Config))
}

// Plan returns the blocks as the experiment yields them, for a spec's own assertions. If the
// experiment cannot be built, it fails as [Simulate] does.
func Plan(exp harness.Experiment) []harness.Block {
	ginkgo.GinkgoHelper()
	must(exp.Err)
	var blocks []harness.Block
	for block, err := range exp.Blocks {
		must(err)
		blocks = append(blocks, block)
	}
	return blocks
}

// Simulate runs the experiment on a virtual clock with one transport for every role, and returns
// the run's folder. The design need not match its frozen file.
//
// In a Ginkgo spec, the folder lasts until the spec ends, and an experiment that cannot run fails
// the spec. In a plain test, the folder lasts for a day, and such an experiment panics with the
// reason; [harness.Run] returns it as an error.
func Simulate(exp harness.Experiment, transport harness.Transport) string {
	ginkgo.GinkgoHelper()
	dir := newFolder()
	opts := harness.Options{Transports: harness.Use(transport), Clock: fakes.NewClock()}
	_, err := harness.Run(context.Background(), unfrozen(exp), dir, opts)
	must(err)
	return dir
}

func newFolder() string {
	if inSpec() {
		parent, err := store.Scratch()
		must(err)
		ginkgo.DeferCleanup(os.RemoveAll, parent)
		return filepath.Join(parent, "run")
	}
	removeOldFolders()
	parent, err := os.MkdirTemp("", plainFolderPrefix)
	must(err)
	return filepath.Join(parent, "run")
}

const plainFolderPrefix = "labspec-simulated-"

// removeOldFolders cleans up after earlier plain tests, whose end nothing reports to us.
var removeOldFolders = sync.OnceFunc(func() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), plainFolderPrefix+"*"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(dir) // It may be another user's.
		}
	}
})

// unfrozen leaves a changed design to fail one spec, and not every spec that runs it. It keeps the edition of the
// defaults that the design was frozen under.
func unfrozen(exp harness.Experiment) harness.Experiment {
	defaults, _ := exp.Origin.Defaults(exp.Design.Version) // that one spec reports a frozen file that cannot be read
	exp.Origin = harness.Origin{FS: fstest.MapFS{}, Edition: cmp.Or(defaults.Edition, exp.Origin.Edition)}
	return exp
}
