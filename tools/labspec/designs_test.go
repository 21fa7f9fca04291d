package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/source"
)

// Each suite holds its design against a frozen file, and this holds the file, which could otherwise
// be written again along with a change. Users' designs come from the same code, so if one of these
// moves, theirs do too.
func TestTheShippedDesignsKeepTheirHashes(t *testing.T) {
	for file, hash := range map[string]string{
		"position/frozen/v1.json":         "22e0a32115c34d269d1b40f05f723fa1609ddc029c3243189da2cebf15cb0c83",
		"position/zh/frozen/v1.json":      "d8070caeb03928c153baa67bcb34d403be44c8203050e890187e0c33c9edf57d",
		"position/hard/frozen/v1.json":    "8ffec260c896e745596fddd698df8a1b412084c83e1fb9f3b6945632b5159b96",
		"blindab/example/frozen/v1.json":  "84af7e1715c34831c2a327eee523fc8710c3ff487cc08999f6f77de004976ba6",
		"blindab/twenty/frozen/v1.json":   "397358efaaa7cd0672977cf45c607fe656ce47cc38f7a60c0a85386490cc7a03",
		"prompts/example/frozen/v1.json":  "6548a3f63d52ffeb7224d2e8e550cfa4f7fde910fd4bb5b8dde288259a461181",
		"prompts/meetings/frozen/v1.json": "2ac75dfb6c7c271f7cb2da4302b0352ab47761c8ff2a587b8dd01f858b58bbb7",
		"agent/example/frozen/v1.json":    "116086ea2bfd17558da2a9437201eb1c073af7cc66a2a2f842038d5bea9a43a9",
		"tau2/frozen/v1.json":             "27ead0337d5907823690b0d486be6bc4c67ef81ab8df5514ce2c0ec8840c60cb",
		"tau2/frozen/v2.json":             "aff3024a762f3f217d53764c60bbfeb421d5183e9b9b94360688502f107003ed",
		"window/frozen/v1.json":           "f3b4232f613464bcba3816c9c0303c8db694559c5c8a7fc950abe82984e39734",
		"window/frozen/v2.json":           "65da5943fe3573146716e356df84d2156c1dd17a7461714cee5a1067e6631671",
		"window/small/frozen/v1.json":     "4972b78171e5b8bf55560fc93812544e518598d629b53c9aa0b9f5c21474d371",
		"window/small/frozen/v2.json":     "51639608ed27f3cf310b295800488fe94bad772c665084a1647c78ca435cbb13",
	} {
		pinned := ContainSubstring(`"design_hash": "` + hash + `"`)
		NewWithT(t).Expect(os.ReadFile("../../experiments/"+file)).To(pinned, file)
	}
}

// frozenByRelease returns the path of a copy of a config, beside the frozen file that the release wrote for it.
func frozenByRelease(t *testing.T, format, name string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/"+format)))
	frozen := filepath.Join(dir, "frozen")
	must(t, os.Rename(filepath.Join(dir, "frozen-by-release"), frozen))
	must(t, os.Rename(filepath.Join(frozen, name+".json"), filepath.Join(frozen, "v1.json")))
	return filepath.Join(dir, name+".yaml")
}

// These configs use what format 2 added, and the committed runs hold the hashes that they had.
func TestTheConfigsOfFormat2KeepTheirHashes(t *testing.T) {
	g := NewWithT(t)
	for name, kind := range map[string]string{
		"scores": "prompts", "reuse": "prompts", "looks": "prompts", "merged": "prompts",
		"episodes": "agent", "program": "agent", "better": "blindab",
	} {
		run, err := evidence.Open("../../evidence/runs/format-2/" + name)
		g.Expect(err).NotTo(HaveOccurred())
		exp := source.Load(kind, frozenByRelease(t, "format-2", name))
		g.Expect(harness.Inspect(exp)).To(HaveField("DesignHash", run.Manifest.DesignHash), name)
	}
}

func TestTheConfigsOfFormat3MatchTheirFrozenDesigns(t *testing.T) {
	for _, file := range filesUnder(t, "testdata/format-3/frozen-by-release") {
		name := strings.TrimSuffix(file, ".json")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := cli{NewWithT(t), t, "labspec"}
			c.Expect(c.output("plan", frozenByRelease(t, "format-3", name))).To(ContainSubstring("v1 (frozen)"))
		})
	}
}
