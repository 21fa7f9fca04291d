package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

const defaultAlpha = 0.05

// Folder audits dir and analyses it. It returns the audit's error if the audit fails, and one that
// matches [evidence.ErrNotEvidence] if dir is something else. A folder that holds no run gives a
// Result without cells or contrasts.
func Folder(dir string) (*Result, error) {
	folder, audited, err := openAudited(dir)
	if err != nil {
		return nil, err
	}
	design := folder.Setup.Design
	result := &Result{
		Experiment: folder.Manifest.Experiment,
		Version:    design.Version,
		Provenance: provenanceOf(folder, audited),
		Alpha:      cmp.Or(design.Analysis.Alpha, defaultAlpha),
		Audit:      audited,
	}
	result.Warnings = provenanceWarnings(result.Provenance, audited)
	switch result.Kind {
	case evidence.KindAnalysis:
		result.Conclusion = "This folder holds a finished analysis, not a run. Its report is the index.html inside it."
	case evidence.KindPrepared:
		result.Conclusion = fmt.Sprintf("Nothing has been sent, so there are no results. The plan has %s in %s.",
			text.Count(audited.Planned, "job"), text.Count(audited.Blocks.NotStarted, "block"))
	default:
		if err := result.analyse(folder); err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	return result, nil
}

func (r *Result) analyse(folder *evidence.Folder) error {
	design := folder.Setup.Design
	r.table, r.judging = newTable(design, r.Audit.DesignHash), design.Analysis.Judging
	var judging *ratings
	if r.judging != nil {
		judging = &ratings{Judging: *r.judging}
	}
	cells, health := newCellCounts(design.Conditions), newHealth()
	for run, err := range folder.BlockRuns() {
		if err != nil {
			return err
		}
		gaps := gapsIn(run, judging != nil)
		r.Gaps = append(r.Gaps, gaps...)
		health.add(run)
		row := r.table.add(run)
		if judging != nil {
			judging.add(run, row, gaps, r.table)
		} else {
			cells.add(run, row, r.table)
		}
	}

	planned := plannedContrasts(design)
	if judging != nil {
		judging.exclude(r.table)
	}
	r.Cases = len(caseMeans(r.table.rows, func(row) float64 { return 0 }))
	r.Contrasts = r.table.planned(planned)
	r.Exploratory = r.table.exploratory(planned)
	r.Warnings = append(r.Warnings, r.fewCases(judging)...)
	if judging != nil {
		r.Judged = judging.summary(r.table)
		r.Verdict, r.Conclusion = judging.verdict(r.Judged, r.table)
		r.Warnings = append(r.Warnings, judging.warnings(r.Judged, r.table)...)
	} else {
		r.Conditions, r.Groups = cells.finish(r.table)
		r.Conclusion = concludeInWords(r.Contrasts, r.Cases, r.Alpha)
		r.Warnings = append(r.Warnings, saturation(r.Conditions, planned)...)
	}
	if r.Audit.Stop != evidence.StopCompleted {
		r.Conclusion += fmt.Sprintf(" The run stopped early (%s).", r.Audit.Stop)
	}
	r.Warnings = slices.Concat(r.Warnings, r.incompleteBlocks(), health.warnings(design.Conditions))
	return nil
}

// plannedContrasts returns the design's contrasts. A judged design always asks for its own.
func plannedContrasts(design evidence.Design) []evidence.Contrast {
	if judging := design.Analysis.Judging; judging != nil && len(design.Analysis.Contrasts) == 0 {
		return []evidence.Contrast{{A: judging.Baseline, B: judging.Candidate}}
	}
	return design.Analysis.Contrasts
}

func provenanceOf(folder *evidence.Folder, audited audit.Result) Provenance {
	p := Provenance{
		Kind:       folder.Manifest.Kind,
		Simulated:  folder.Manifest.Kind == evidence.KindSimulated,
		Frozen:     folder.Manifest.Frozen,
		Deviations: folder.Setup.Deviations,
		Models:     map[string]string{},
	}
	if from := folder.Manifest.Derivation; from != nil && from.Simulated {
		p.Simulated = true
	}
	for _, role := range slices.Sorted(maps.Keys(folder.Setup.Targets)) {
		target := folder.Setup.Targets[role]
		p.Models[role] = cmp.Or(target.Model, audited.ServedModels[role], strings.Join(target.Command, " "), string(target.API))
		p.ReplayOf = cmp.Or(p.ReplayOf, target.ReplayOf)
		p.Simulated = p.Simulated || audited.ServedModels[role] == evidence.SimulatedModel
	}
	// The audit sees every reply, where ServedModels has one name for each role.
	for _, warning := range audited.Warnings {
		p.Simulated = p.Simulated || strings.HasPrefix(warning, "simulated_model:")
	}
	return p
}
