package evidence

// A folder is written in the lowest format that it needs, so that a design which uses nothing new
// keeps its bytes, and older auditors still read it.
const (
	// Format is the first format, and that of any folder which needs no later one.
	Format = 1
	// NewestFormat is the highest that this release reads.
	NewestFormat = 2
)

// Format returns the lowest format that can hold the design and its targets.
func (s Setup) Format() int {
	p := s.Design.Protocol
	later := len(s.Design.Scores) > 0 || len(p.ReasoningTags) > 0 || p.Resend != nil || p.KeepReasoning || len(s.Design.Analysis.LevelContrasts) > 0 ||
		p.MaxCost != 0 || p.RPM != 0 || p.TPM != 0 || p.MinComplete != 0 || p.Looks != 0 || len(s.Prices) > 0 || len(s.Reuses) > 0 ||
		s.Shard.Of > 0 || s.Shards > 0
	if judging := s.Design.Analysis.Judging; judging != nil {
		later = later || judging.Rule == RuleBetter
	}
	for _, target := range s.Targets {
		later = later || target.Stream || target.API == APIResponses
	}
	if later {
		return 2
	}
	return Format
}

// Format returns the lowest format that can hold the block.
func (b Block) Format() int {
	for _, job := range b.Jobs {
		if job.Episode != nil || job.Schema != nil || len(job.Scores) > 0 {
			return 2
		}
	}
	return Format
}
