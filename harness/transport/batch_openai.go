package transport

import (
	"cmp"
	"context"
	"io"
	"mime/multipart"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/wire"
)

// openAIBatches uploads a file of requests, and makes a batch of it. The file's id finds the batch again.
type openAIBatches struct{ batches }

type openAIBatch struct {
	ID         string         `json:"id"`
	Status     string         `json:"status"`
	InputFile  string         `json:"input_file_id"`
	OutputFile string         `json:"output_file_id"`
	ErrorFile  string         `json:"error_file_id"`
	Errors     jsontext.Value `json:"errors"`
	Counts     struct {
		Completed int `json:"completed"`
		Failed    int `json:"failed"`
	} `json:"request_counts"`
}

func (b openAIBatches) BatchLimits() (int, int64, error) { return 50_000, 199e6, b.checkBatchAPI() }

func (b openAIBatches) PrepareBatch(ctx context.Context, batch evidence.Batch, all []harness.Request) (string, error) {
	m, form := b.newMarker(), multipart.NewWriter(nil)
	spoken, upload := m.dialect, b.call(batch, "/files")
	upload.contentType = form.FormDataContentType()
	upload.write = func(w io.Writer) error {
		parts := multipart.NewWriter(w)
		_ = parts.SetBoundary(form.Boundary())   // it is a valid one
		_ = parts.WriteField("purpose", "batch") // the next write would fail too
		file, err := parts.CreateFormFile("file", "labspec-"+batch.Name+".jsonl")
		if err != nil {
			return err
		}
		return cmp.Or(b.writeItems(file, batch, all, spoken, "\n"), writeText(file, "\n"), parts.Close())
	}
	var err error
	m.File, err = upload.create(ctx)
	return m.String(), atFirstCall(err)
}

func (b openAIBatches) SubmitBatch(ctx context.Context, batch evidence.Batch, _ []harness.Request) (string, error) {
	order := struct {
		InputFile string            `json:"input_file_id"`
		Endpoint  string            `json:"endpoint"`
		Window    string            `json:"completion_window"`
		Metadata  map[string]string `json:"metadata"`
	}{markerOf(batch).File, "/v1" + b.endpoint().api.Path, "24h", map[string]string{"labspec": batch.Name}}
	submit := b.call(batch, "/batches")
	submit.write = func(w io.Writer) error { return json.MarshalWrite(w, order) }
	id, err := submit.create(ctx)
	return id, ifMissing(err, noBatchAPI)
}

func (b openAIBatches) FindBatch(ctx context.Context, batch evidence.Batch) (id string, settled bool, err error) {
	file := markerOf(batch).File
	err = listBatches(ctx, b.call(batch, "/batches").with("limit", "100"), "after", func(listed openAIBatch) bool {
		if listed.InputFile == file {
			id = listed.ID
		}
		return id == ""
	})
	return id, err == nil, err
}

func (b openAIBatches) CollectBatch(
	ctx context.Context, batch evidence.Batch, requests []harness.Request,
) (state harness.BatchState, err error) {
	var now openAIBatch
	if err := b.call(batch, "/batches/%s", batch.ID).decode(ctx, &now); err != nil {
		return state, ifMissing(err, lostBatch)
	}
	state.Done = now.Counts.Completed + now.Counts.Failed
	switch {
	case !slices.Contains([]string{"completed", "failed", "expired", "cancelled"}, now.Status):
		return state, nil
	case now.Status == "failed" && now.OutputFile == "":
		reply := wire.ReadBatchFailure(now.Errors, b.endpoint().keys)
		return state, &harness.BatchRefusal{Reply: reply, Failed: true, TooLarge: exceedsQueue(reply)}
	case now.Counts.Completed > 0 && now.OutputFile == "": // the status may come before the file
		return state, nil
	}
	results := b.newResults(batch, requests)
	for _, file := range []string{now.OutputFile, now.ErrorFile} {
		if file == "" {
			continue
		}
		if err := b.call(batch, "/files/%s/content", file).do(ctx, batchTransferLimit, results.read); err != nil {
			return state, ifMissing(err, lostBatch)
		}
	}
	state.Replies, state.Cancelled = results.finish(now.Status != "completed"), now.Status == "cancelled"
	return state, nil
}

func (b openAIBatches) HowToCancel(batch evidence.Batch) string {
	return b.howToCancel(batch, "/batches")
}
