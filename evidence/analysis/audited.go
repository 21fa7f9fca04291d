package analysis

import (
	"errors"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// openAudited tells a wrong path from a damaged folder: the first is bad input, and the second is
// for the audit to describe.
func openAudited(dir string) (*evidence.Folder, audit.Result, error) {
	folder, err := evidence.Open(dir)
	if errors.Is(err, evidence.ErrNotEvidence) {
		return nil, audit.Result{}, err
	}
	audited := audit.Folder(dir, audit.Options{})
	if err := audited.Err(); err != nil {
		return nil, audited, err
	}
	return folder, audited, err
}
