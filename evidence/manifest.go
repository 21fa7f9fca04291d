package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is that of every folder and frozen file that this release writes. It reads the earlier ones too.
const Format = 3

// A Kind says what a folder is.
type Kind string

// The kinds of folder. KindLive means a real transport and a real clock.
const (
	KindPrepared  Kind = "prepared"
	KindSimulated Kind = "simulated"
	KindLive      Kind = "live"
	KindAnalysis  Kind = "analysis"
	// KindRecorded is a run whose conditions' replies were all in its plan. Only a judge may have been asked.
	KindRecorded Kind = "recorded"
)

// MixesWith reports whether runs of two kinds may share replies, which a simulated and a real one never do.
func (k Kind) MixesWith(other Kind) bool { return (k == KindSimulated) == (other == KindSimulated) }

// A Manifest describes a folder. The journal's hash chain starts at it.
type Manifest struct {
	Format int `json:"format"`
	// Rules is the version of the scoring rules under which a run began.
	Rules      int       `json:"rules,omitzero"`
	Kind       Kind      `json:"kind"`
	Experiment string    `json:"experiment"`
	Created    time.Time `json:"created"`
	DesignHash string    `json:"design_hash,omitempty"`
	PlanHash   string    `json:"plan_hash,omitempty"`
	// Frozen says that the design matched its frozen file.
	Frozen bool `json:"frozen,omitzero"`
	// Invariants names those that were checked before the folder was written.
	Invariants []string `json:"invariants,omitempty"`
	// Source is nil when the experiment was not in a git checkout.
	Source    *Checkout `json:"source,omitzero"`
	GoVersion string    `json:"go_version"`
	Files     []File    `json:"files"`
	// Derivation is set for KindAnalysis.
	Derivation *Derivation `json:"derivation,omitzero"`
}

// A Checkout is the state of the git checkout that held the experiment.
type Checkout struct {
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty"`
}

// A File is named relative to the folder, with forward slashes.
type File struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

// A Derivation says what an analysis was computed from.
type Derivation struct {
	Options   []Option `json:"options"`
	Inputs    []File   `json:"inputs"`
	Simulated bool     `json:"simulated,omitzero"`
}

// An Option is one setting of an analysis.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// WriteAnalysis makes dir, which already holds outputs, an auditable folder of KindAnalysis.
func WriteAnalysis(dir, experiment string, from Derivation, outputs []File) error {
	manifest := Manifest{Kind: KindAnalysis, Experiment: experiment, Created: time.Now()}
	manifest.Files, manifest.Derivation = outputs, &from
	return manifest.Write(dir, createSynced)
}

// Write sets the format and the Go version. It has create make manifest.json and manifest.sha256 in dir.
func (m Manifest) Write(dir string, create func(path string, data []byte) error) error {
	m.Format, m.GoVersion, m.Created = Format, runtime.Version(), m.Created.UTC()
	data, err := json.Marshal(m, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if err := create(filepath.Join(dir, "manifest.json"), data); err != nil {
		return err
	}
	return create(filepath.Join(dir, "manifest.sha256"), fmt.Appendf(nil, "%x  manifest.json\n", sha256.Sum256(data)))
}

func createSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// DesignHash covers the design and, through the SHA-256 of plan.jsonl, every block.
func (s Setup) DesignHash(planSHA256 string) (string, error) {
	return canonicalHash(struct {
		Design Design `json:"design"`
		Plan   string `json:"plan"`
	}{s.Design, planSHA256})
}

// PlanHash adds the targets, the deviations, the reused runs, the output limits and the agents' versions to
// a design hash.
func (s Setup) PlanHash(designHash string) (string, error) {
	var reuses []string
	for _, source := range s.Reuses {
		reuses = append(reuses, source.Manifest)
	}
	return canonicalHash(struct {
		Design       string            `json:"design"`
		Targets      map[string]Target `json:"targets"`
		Deviations   Deviations        `json:"deviations"`
		Reuses       []string          `json:"reuses,omitempty"`
		OutputLimits map[string]int    `json:"output_limits,omitempty"`
		Programs     map[string]string `json:"programs,omitempty"`
	}{designHash, s.Targets, s.Deviations, reuses, s.OutputLimits, s.Programs})
}

func canonicalHash[T any](value T) (string, error) {
	form, err := canonical(value)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(form)
	return hex.EncodeToString(sum[:]), nil
}
