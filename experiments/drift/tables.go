package drift

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
)

// saveTables writes the result's files under tables/, and returns their names.
func (r Result) saveTables(out *folder) (names []string) {
	save := func(suffix string, write func(io.Writer) error) {
		names = append(names, "tables/"+r.Name+"_"+suffix)
		out.save(names[len(names)-1], write)
	}
	save("per_step.csv", r.writeSteps)
	save("per_dialogue.csv", r.writeDialogues)
	save("survival.csv", r.writeSurvival)
	save("length_analysis.json", r.writeLength)
	save("length_analysis.csv", r.writeLengthCSV)
	save("summary.json", func(w io.Writer) error { return writeJSON(w, r) })
	return names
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

// header and row start with the task and the trial, and end with the columns that only a run has.
func (r Result) header(names ...string) []string {
	if r.Run != nil {
		names = append(names, "case", "factors", "simulated")
	}
	return append([]string{"task_id", "trial"}, names...)
}

func (r Result) row(d metric.Dialogue, cells ...string) []string {
	if r.Run != nil {
		cells = append(cells, text.Cell(d.Case), text.Cell(d.Factors), strconv.FormatBool(r.Simulated))
	}
	return append([]string{text.Cell(d.TaskID), intCell(d.Trial)}, cells...)
}

func (r Result) writeSteps(w io.Writer) error {
	table := csv.NewWriter(w) // It keeps its first error.
	header := r.header("t_step", "writes_so_far", "A_t", "M_t", "N_t", "GD_t")
	if r.Run != nil {
		header = append(header, "run_step")
	}
	_ = table.Write(header)
	for _, d := range r.Dialogues {
		for i, s := range d.Steps {
			row := r.row(d, strconv.Itoa(i+1), strconv.Itoa(s.Writes), strconv.Itoa(s.Aligned),
				strconv.Itoa(s.Misaligned), strconv.Itoa(s.Aligned+s.Misaligned), floatCell(s.GD()))
			if r.Run != nil {
				row = append(row, strconv.Itoa(d.ShownStep(i+1)))
			}
			_ = table.Write(row)
		}
	}
	table.Flush()
	return table.Error()
}

func (r Result) writeDialogues(w io.Writer) error {
	rows := [][]string{r.header(
		"reward", "termination", "steps", "total_chars",
		"prompt_tokens_max", "prompt_tokens_sum",
		"gold_writes", "N",
		"A", "M", "missed",
		"GD_mean", "GD_final", "GD_mean_writes", "GD_overall",
	)}
	for _, d := range r.Dialogues {
		rows = append(rows, r.row(d,
			floatCell(d.Reward), text.Cell(d.Termination), strconv.Itoa(len(d.Steps)), strconv.Itoa(d.Chars),
			intCell(d.PromptTokensMax), intCell(d.PromptTokensSum),
			strconv.Itoa(d.Aligned+len(d.Missed)), strconv.Itoa(d.Aligned+len(d.Misaligned)),
			strconv.Itoa(d.Aligned), strconv.Itoa(len(d.Misaligned)), strconv.Itoa(len(d.Missed)),
			floatCell(d.GDMean), floatCell(d.GDFinal), floatCell(d.GDMeanWrites), floatCell(d.GDOverall),
		))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (r Result) writeSurvival(w io.Writer) error {
	rows := [][]string{{"write", "at_risk", "deviations", "survival", "low", "high", "simulated"}}
	for _, p := range r.Survival {
		rows = append(rows, []string{
			strconv.Itoa(p.Write), strconv.Itoa(p.AtRisk), strconv.Itoa(p.Deviations),
			floatCell(&p.Survival), floatCell(&p.Low), floatCell(&p.High), strconv.FormatBool(r.Simulated),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// descriptive names the tests over whole dialogues, from which nothing should be concluded.
var descriptive = []string{
	"mannwhitney_reward", "mannwhitney_GD_mean", "spearman_chars_reward", "spearman_chars_GD_mean",
	"clustered_by_task", "within_task_reward", "within_task_GD_mean",
}

func (r Result) writeLength(w io.Writer) error {
	passHat := map[int]float64{}
	for _, rate := range r.PassK.Hat {
		passHat[rate.K] = rate.Value
	}
	return writeJSON(w, struct {
		Simulated bool `json:"simulated"`
		metric.Length
		Overall     metric.Group    `json:"overall"`
		PassHatK    map[int]float64 `json:"pass_hat_k"`
		Descriptive []string        `json:"descriptive_only"`
	}{r.Simulated, r.Length, r.Overall, passHat, descriptive})
}

func writeJSON[T any](w io.Writer, value T) error {
	data, err := json.Marshal(value, jsontext.WithIndent("  "), json.Deterministic(true))
	if err == nil {
		_, err = w.Write(append(text.JSON(data), '\n'))
	}
	return err
}

// writeLengthCSV has a row for each value in the JSON, named by its path, so that the two cannot differ.
func (r Result) writeLengthCSV(w io.Writer) error {
	var document bytes.Buffer
	if err := r.writeLength(&document); err != nil {
		return err
	}
	rows := [][]string{{"statistic", "value"}}
	for in := jsontext.NewDecoder(&document); ; {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return csv.NewWriter(w).WriteAll(rows)
		} else if err != nil {
			return err
		}
		parent, tokensRead := in.StackIndex(in.StackDepth())
		isName := parent == '{' && tokensRead%2 == 1
		value := token.String()
		switch {
		case isName || strings.ContainsRune("{}[]", rune(token.Kind())):
			continue
		case token.Kind() == 'n':
			value = ""
		case token.Kind() == '"':
			value = text.Cell(value)
		}
		rows = append(rows, []string{strings.ReplaceAll(string(in.StackPointer()[1:]), "/", "."), value})
	}
}
