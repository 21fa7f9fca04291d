package report_test

import (
	"log"
	"os"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
)

// To print the answer of a run, audit its folder and analyse it. This is a run of a small model, kept in the
// repository. For a whole report in any format, [report.Write] does all three steps.
func Example() {
	run, err := audit.Open("../runs/2026-12-25-meetings-46e00532a305")
	if err != nil {
		log.Fatal(err)
	}
	result, err := analysis.Of(run)
	if err != nil {
		log.Fatal(err)
	}
	if err := report.WriteSummary(os.Stdout, run, result, false); err != nil {
		log.Fatal(err)
	}
	// Output:
	// This run has deviations from the design's protocol: timeout 15m0s.
	// meetings v1: live run on ibm-granite/granite-4.0-350m
	//
	// Over 24 cases, examples is not shown to differ from plain (0.00, 95% interval -0.16 to +0.16, p =
	// 1.000).
	//
	// Conditions
	//   condition  success  rate  95% interval  cases  outcomes
	//   plain        21/24   88%    69% to 96%     24  21 correct, 3 incorrect
	//   examples     21/24   88%    69% to 96%     24  21 correct, 3 incorrect
	//
	// Cost
	//   48 requests and 3,851 tokens.
	//
	// Some failures
	//   - m01 under examples scored 0. Expected "Monday". Got "Thursday"
	//   - m06 under examples scored 0. Expected "Tuesday". Got "Wednesday"
	//   - m08 under examples scored 0. Expected "Friday". Got "Tuesday"
}

// To take a run into a spreadsheet, write a row for each job. This run was simulated, and each row says so.
func ExampleWriteRows() {
	run, err := audit.Open("../runs/format-3/again/001")
	if err != nil {
		log.Fatal(err)
	}
	if err := report.WriteRows(os.Stdout, run, report.CSV, report.Jobs); err != nil {
		log.Fatal(err)
	}
	// Output:
	// block,case,condition,text,calls,scores.score,ending,expected,simulated,cost,reused_calls,doubt
	// 1,1,plain,The answer is 101.,1,1,finished,101,true,4.8e-05,0,
	// 1,1,terse,101,1,1,finished,101,true,3e-05,0,
	// 2,2,terse,102,1,1,finished,102,true,3e-05,0,
	// 2,2,plain,The answer is 102.,1,1,finished,102,true,4.8e-05,0,
	// 3,3,plain,The answer is 103.,1,1,finished,103,true,4.8e-05,0,
	// 3,3,terse,103,1,1,finished,103,true,3e-05,0,
}

// A measure of your own can have a report in the same formats. What a model wrote stays text.
func ExampleDocument() {
	table := report.NewTable(1, 0, "reply", "words")
	table.Add("<b>Yes</b>", "1")
	document := report.Document{
		Title: "Brevity", Conclusion: "The reply is short.",
		Sections: []report.Section{{Heading: "Replies", Table: table}},
	}
	if err := document.Write(os.Stdout, report.Markdown); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ## Brevity
	//
	// The reply is short.
	//
	// ### Replies
	//
	// | reply | words |
	// |---|--:|
	// | &lt;b&gt;Yes&lt;/b&gt; | 1 |
}
