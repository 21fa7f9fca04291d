package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/harness"
)

// A frozen file can be written again along with a change, and these cannot be by accident. Users'
// designs come from the same code, so if one of these moves, theirs do too.
func TestTheShippedDesignsKeepTheirHashes(t *testing.T) {
	for _, design := range []struct{ source, config, hash string }{
		{"position", "", "22e0a32115c34d269d1b40f05f723fa1609ddc029c3243189da2cebf15cb0c83"},
		{"position", "../../experiments/position/zh/labspec.yaml", "d8070caeb03928c153baa67bcb34d403be44c8203050e890187e0c33c9edf57d"},
		{"position", "../../experiments/position/hard/labspec.yaml", "8ffec260c896e745596fddd698df8a1b412084c83e1fb9f3b6945632b5159b96"},
		{"blindab", "", "84af7e1715c34831c2a327eee523fc8710c3ff487cc08999f6f77de004976ba6"},
		{"prompts", "", "6548a3f63d52ffeb7224d2e8e550cfa4f7fde910fd4bb5b8dde288259a461181"},
	} {
		NewWithT(t).Expect(harness.Inspect(loadSource(design.source, design.config))).
			To(And(HaveField("DesignHash", design.hash), HaveField("Frozen", true)), "%s %s", design.source, design.config)
	}
}
