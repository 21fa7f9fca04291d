package spec

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/onsi/ginkgo/v2"
)

// processStart is a little before either runner starts its timer, which errs on the safe side.
var processStart = time.Now()

// deadline returns when a run must be over for the test runners to let the suite end in peace. It
// fails if the pauses between the jobs alone would not fit.
func deadline(jobs int, pause time.Duration) (time.Time, error) {
	suite, _ := ginkgo.GinkgoConfiguration()
	limit, owner := suite.Timeout, "Ginkgo"
	if goLimit, _ := time.ParseDuration(flagValue("test.timeout")); goLimit > 0 && (limit <= 0 || goLimit < limit) {
		limit, owner = goLimit, "go test"
	}
	if limit <= 0 {
		return time.Time{}, nil
	}
	// The rest is for the seal, the audit and the report.
	end := processStart.Add(limit - min(limit/10, 30*time.Second))
	if pauses := time.Duration(max(jobs-1, 0)) * pause; time.Now().Add(pauses).After(end) {
		return end, fmt.Errorf("nothing was sent: the pauses alone take %s, and %s ends the process after %s. "+
			"Add -timeout 0, and for over an hour -ginkgo.timeout=0 too, or use make live", pauses, owner, limit)
	}
	return end, nil
}

func flagValue(name string) string {
	if f := flag.Lookup(name); f != nil {
		return f.Value.String()
	}
	return ""
}

// defeatTestCache keeps go test from ever answering "ok (cached)" for a live suite. The cache's key
// includes the state of any folder that the test enters, and the folder of the go command's log is
// gone by the next run. Without that log, the result is not being cached.
func defeatTestCache() {
	log := flagValue("test.testlogfile")
	here, err := os.Getwd()
	if log == "" || err != nil {
		return
	}
	must(os.Chdir(filepath.Dir(log)))
	must(os.Chdir(here))
}
