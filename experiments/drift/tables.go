package drift

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence/text"
)

// tableFiles are written for each result, as tables/NAME_suffix.
var tableFiles = []struct {
	suffix string
	write  func(*Result, *bufio.Writer) error
}{
	{"per_step.csv", (*Result).writeSteps},
	{"per_dialogue.csv", (*Result).writeDialogues},
	{"survival.csv", (*Result).writeSurvival},
	{"length_analysis.json", func(r *Result, w *bufio.Writer) error { return writeJSON(w, r.lengthFile()) }},
	{"length_analysis.csv", (*Result).writeLengthCSV},
	{"summary.json", func(r *Result, w *bufio.Writer) error { return writeJSON(w, r.summaryFile()) }},
}

// floatCell writes a float as Python does, so that pandas reads 1.0 as a float too.
func floatCell(value *float64) string {
	if value == nil {
		return ""
	}
	cell := strconv.FormatFloat(*value, 'f', -1, 64)
	if !strings.Contains(cell, ".") {
		cell += ".0"
	}
	return cell
}

func intCell(value *int) string {
	if value == nil {
		return ""
	}
	return strconv.Itoa(*value)
}

// head and row add the columns that only a run's tables have.
func (r *Result) head(names ...string) []string {
	if r.origin == nil {
		return names
	}
	return append(names, "case", "factors", "simulated")
}

func (r *Result) row(d *Dialogue, cells ...string) []string {
	if r.origin == nil {
		return cells
	}
	return append(cells, text.Cell(d.Case), text.Cell(d.Factors), strconv.FormatBool(r.Simulated))
}

func (r *Result) writeSteps(w *bufio.Writer) error {
	table := csv.NewWriter(w) // It keeps its first error.
	_ = table.Write(r.head("task_id", "trial", "t_step", "writes_so_far", "A_t", "M_t", "N_t", "GD_t"))
	for _, d := range r.Dialogues {
		task, trial := text.Cell(d.TaskID), intCell(d.Trial)
		for i, s := range d.Steps {
			_ = table.Write(r.row(&d,
				task, trial, strconv.Itoa(i+1), strconv.Itoa(s.Writes),
				strconv.Itoa(s.Aligned), strconv.Itoa(s.Misaligned), strconv.Itoa(s.Aligned+s.Misaligned), floatCell(s.gd()),
			))
		}
	}
	table.Flush()
	return table.Error()
}

func (r *Result) writeDialogues(w *bufio.Writer) error {
	rows := [][]string{r.head(
		"task_id", "trial", "reward", "termination", "steps", "total_chars", "prompt_tokens_max", "prompt_tokens_sum",
		"gold_writes", "N", "A", "M", "missed", "GD_mean", "GD_final", "GD_mean_writes", "GD_overall",
	)}
	for _, d := range r.Dialogues {
		rows = append(rows, r.row(&d,
			text.Cell(d.TaskID), intCell(d.Trial), floatCell(d.Reward), text.Cell(d.Termination),
			strconv.Itoa(len(d.Steps)), strconv.Itoa(d.Chars), intCell(d.PromptTokensMax), intCell(d.PromptTokensSum),
			strconv.Itoa(d.Aligned+len(d.Missed)), strconv.Itoa(d.Aligned+len(d.Misaligned)),
			strconv.Itoa(d.Aligned), strconv.Itoa(len(d.Misaligned)), strconv.Itoa(len(d.Missed)),
			floatCell(d.GDMean), floatCell(d.GDFinal), floatCell(d.GDMeanWrites), floatCell(d.GDOverall),
		))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (r *Result) writeSurvival(w *bufio.Writer) error {
	rows := [][]string{{"write", "at_risk", "deviations", "survival", "low", "high", "simulated"}}
	for _, p := range r.survival {
		rows = append(rows, []string{
			strconv.Itoa(p.Write), strconv.Itoa(p.AtRisk), strconv.Itoa(p.Deviations),
			floatCell(&p.Survival), floatCell(&p.Low), floatCell(&p.High), strconv.FormatBool(r.Simulated),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

type passFile struct {
	PassK
	passRates
}

type summaryFile struct {
	Name       string          `json:"name"`
	Domain     string          `json:"domain"`
	Model      string          `json:"model,omitempty"`
	Simulated  bool            `json:"simulated"`
	Run        *origin         `json:"run,omitzero"`
	Overall    Group           `json:"overall"`
	PassK      passFile        `json:"pass_k"`
	Survival   []survivalPoint `json:"survival"`
	CrossCheck CrossCheck      `json:"cross_check"`
	Causes     causeCounts     `json:"causes"`
	Warnings   []Warning       `json:"warnings"`
}

func (r *Result) summaryFile() summaryFile {
	return summaryFile{r.Name, r.Domain, r.Model, r.Simulated, r.origin, r.Overall, passFile{r.PassK, r.passes}, r.survival, r.CrossCheck, r.causes, r.Warnings}
}

type lengthFile struct {
	Simulated bool `json:"simulated"`
	lengthAnalysis
	Overall     Group           `json:"overall"`
	PassHatK    map[int]float64 `json:"pass_hat_k"`
	Descriptive []string        `json:"descriptive_only"`
}

func (r *Result) lengthFile() lengthFile {
	file := lengthFile{Simulated: r.Simulated, lengthAnalysis: r.length, Overall: r.Overall, PassHatK: map[int]float64{}, Descriptive: descriptive}
	for i, value := range r.PassK.Values {
		file.PassHatK[i+1] = value
	}
	return file
}

func writeJSON[T any](w io.Writer, value T) error {
	data, err := json.Marshal(value, jsontext.WithIndent("  "), json.Deterministic(true))
	if err == nil {
		_, err = w.Write(append(text.JSON(data), '\n'))
	}
	return err
}

// writeLengthCSV has a row for each value in the JSON, named by its path, so that the two cannot differ.
func (r *Result) writeLengthCSV(w *bufio.Writer) error {
	var document bytes.Buffer
	if err := writeJSON(&document, r.lengthFile()); err != nil {
		return err
	}
	rows := [][]string{{"statistic", "value"}}
	for decoder := jsontext.NewDecoder(&document); ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return csv.NewWriter(w).WriteAll(rows)
		} else if err != nil {
			return err
		}
		value := token.String()
		switch parent, read := decoder.StackIndex(decoder.StackDepth()); token.Kind() {
		case '{', '}', '[', ']':
			continue
		case 'n':
			value = ""
		case '"':
			if value = text.Cell(value); parent == '{' && read%2 == 1 { // a field's name
				continue
			}
		}
		rows = append(rows, []string{strings.ReplaceAll(string(decoder.StackPointer()[1:]), "/", "."), value})
	}
}
