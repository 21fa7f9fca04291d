package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// TestMain lets the test binary be an MCP server.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve" {
		serve(os.Args[2])
		return
	}
	m.Run()
}

func TestAgent(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "agent")
}

// serve has tools whose names a provider would refuse, one of which would become another's.
func serve(customer string) {
	server, calls := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil), 0
	for _, name := range []string{"shop.refund", "shop.cancel", "shop_cancel", "final"} {
		tool := &sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{}}
		server.AddTool(tool, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			calls++
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprintf("call %d for %s", calls, customer)}}}, nil
		})
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
}

// mcpKey starts that server for each case.
func mcpKey() string {
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	return fmt.Sprintf("mcp: ['%s', serve, '{{id}}']\n", self)
}

const (
	refundTool   = "tools: [{name: refund, returns: 'Refunded {{id}}.'}]\n"
	oneCondition = "conditions: [{name: plain, user: '{{task}}'}]\n"
	byCalls      = "score: {kind: tool_calls, expected: gold}\n"
	oneCase      = `{"id": "A1", "task": "Refund it.", "expected": "done", "gold": [{"name": "refund", "arguments": {"order": "A1"}}]}`
)

// load writes a config, and its cases as JSON lines.
func load(config, cases string) harness.Experiment {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(dir, "cases.jsonl"), []byte(cases), 0o644)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "labspec.yaml"), []byte("cases: cases.jsonl\n"+config), 0o644)).To(Succeed())
	return agent.Load(filepath.Join(dir, "labspec.yaml"))
}

// firstJobs returns the jobs of the first block of a plan that holds.
func firstJobs(exp harness.Experiment) []harness.Job {
	GinkgoHelper()
	Expect(harness.Inspect(exp)).Error().NotTo(HaveOccurred())
	for block, err := range exp.Blocks {
		Expect(err).NotTo(HaveOccurred())
		return block.Jobs
	}
	return nil
}

// run runs and audits exp, and returns its blocks.
func run(exp harness.Experiment, model harness.Transport) (blocks []evidence.BlockRun) {
	GinkgoHelper()
	dir := filepath.Join(GinkgoT().TempDir(), "run")
	Expect(harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(model), Clock: fakes.NewClock()})).To(HaveField("Stop", evidence.StopCompleted))
	opened, err := audit.Open(dir)
	Expect(err).NotTo(HaveOccurred())
	for block, err := range opened.BlockRuns() {
		Expect(err).NotTo(HaveOccurred())
		blocks = append(blocks, block)
	}
	return blocks
}
