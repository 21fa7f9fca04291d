package spec

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

var runLabel = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,79}$`)

// runFolder names a live run without a time of day, so that a repeated command finds it again.
func runFolder(experiment, planHash string) (string, error) {
	parent := cmp.Or(os.Getenv("LABSPEC_EVIDENCE"), filepath.Join("evidence", "runs"))
	if !filepath.IsAbs(parent) {
		parent = filepath.Join(moduleRoot(), parent)
	}
	suffix := "-" + experiment + "-" + planHash[:12]
	if label := os.Getenv("LABSPEC_RUN"); label != "" {
		if !runLabel.MatchString(label) {
			return "", fmt.Errorf("LABSPEC_RUN is %q, and becomes part of a folder's name; use up to 80 letters, digits, dots, dashes and underscores", label)
		}
		return filepath.Join(parent, label+suffix), nil
	}

	// Midnight must not turn a resume into a second paid run.
	entries, _ := os.ReadDir(parent)
	for _, entry := range slices.Backward(entries) {
		label, samePlan := strings.CutSuffix(entry.Name(), suffix)
		if _, err := time.Parse(time.DateOnly, label); !samePlan || err != nil {
			continue
		}
		latest := filepath.Join(parent, entry.Name())
		if stop := audit.Folder(latest, audit.Options{}).Stop; stop != evidence.StopCompleted && mayResume(stop) {
			return latest, nil
		}
		break
	}
	return filepath.Join(parent, time.Now().Format(time.DateOnly)+suffix), nil
}

// moduleRoot is the nearest folder with a go.mod, or else the working folder.
func moduleRoot() string {
	here, _ := os.Getwd()
	for dir := here; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return here
		}
	}
}
