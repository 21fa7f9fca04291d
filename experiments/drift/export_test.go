package drift

// Users read these from the tables.
type (
	Length  = lengthAnalysis
	Paired  = pairedTest
	Pressed = nearDialogue
)

func (r Result) Length() lengthAnalysis          { return r.length }
func (r Result) Causes() causeCounts             { return r.causes }
func (l lengthAnalysis) ByDialogue() medianSplit { return l.medianSplit }
