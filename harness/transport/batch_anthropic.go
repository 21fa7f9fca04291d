package transport

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// anthropicBatches posts all the requests at once. A batch has no name of ours, and shows its requests' ids only once
// it has ended.
type anthropicBatches struct{ batches }

const messageBatches = "/messages/batches"

type anthropicBatch struct {
	ID         string `json:"id"`
	Status     string `json:"processing_status"`
	ResultsURL string `json:"results_url"`
	Counts     struct {
		Processing int `json:"processing"`
		Succeeded  int `json:"succeeded"`
		Errored    int `json:"errored"`
		Canceled   int `json:"canceled"`
		Expired    int `json:"expired"`
	} `json:"request_counts"`
}

func (a anthropicBatch) done() int {
	return a.Counts.Succeeded + a.Counts.Errored + a.Counts.Canceled + a.Counts.Expired
}

func (b anthropicBatches) BatchLimits() (int, int64, error) { return 100_000, 255e6, b.checkBatchAPI() }

func (b anthropicBatches) PrepareBatch(ctx context.Context, batch evidence.Batch, _ []harness.Request) (string, error) {
	m, list := b.newMarker(), b.call(batch, messageBatches).with("limit", "1")
	err := listBatches(ctx, list, "after_id", func(newest anthropicBatch) bool {
		m.Newest = newest.ID
		return false
	})
	return m.String(), atFirstCall(err)
}

func (b anthropicBatches) SubmitBatch(
	ctx context.Context, batch evidence.Batch, all []harness.Request,
) (string, error) {
	spoken, submit := markerOf(batch).dialect, b.call(batch, messageBatches)
	submit.write = func(w io.Writer) error {
		const opening, closing = `{"requests":[`, "]}"
		return cmp.Or(writeText(w, opening), b.writeItems(w, batch, all, spoken, ","), writeText(w, closing))
	}
	id, err := submit.create(ctx)
	return id, ifMissing(err, noBatchAPI)
}

// FindBatch looks among the batches of this size that are newer than the marker.
func (b anthropicBatches) FindBatch(ctx context.Context, batch evidence.Batch) (id string, settled bool, err error) {
	var candidates []anthropicBatch
	before, list := markerOf(batch).Newest, b.call(batch, messageBatches).with("limit", "1000")
	err = listBatches(ctx, list, "after_id", func(listed anthropicBatch) bool {
		if listed.ID != before && listed.Counts.Processing+listed.done() == batch.Count {
			candidates = append(candidates, listed)
		}
		return listed.ID != before
	})
	if err != nil {
		return "", false, err
	}
	settled = true
	for _, candidate := range candidates {
		if candidate.Status != "ended" {
			settled = false
			continue
		}
		ours := false
		err := b.download(ctx, batch, candidate, func(body io.Reader) error {
			lines := resultLines(body)
			for !ours && lines.Scan() {
				ours = bytes.Contains(lines.Bytes(), []byte(`"`+batch.Name+"-"))
			}
			return lines.Err()
		})
		switch {
		case ours:
			return candidate.ID, true, nil
		case err != nil && !isMissing(err): // results that are gone would be of no use
			return "", false, err
		}
	}
	return "", settled, nil
}

func (b anthropicBatches) CollectBatch(
	ctx context.Context, batch evidence.Batch, requests []harness.Request,
) (state harness.BatchState, err error) {
	var now anthropicBatch
	err = b.call(batch, messageBatches+"/%s", batch.ID).decode(ctx, &now)
	state.Done = now.done()
	if err != nil || now.Status != "ended" {
		return state, ifMissing(err, lostBatch)
	}
	results := b.newResults(batch, requests)
	if err := b.download(ctx, batch, now, results.read); err != nil {
		return state, ifMissing(err, lostBatch)
	}
	state.Replies, state.Cancelled = results.finish(false), now.Counts.Canceled > 0
	return state, nil
}

// download asks the role's own address first, since a gateway passes on a results_url that is the vendor's.
func (b anthropicBatches) download(
	ctx context.Context, batch evidence.Batch, ended anthropicBatch, read func(io.Reader) error,
) error {
	fetch := b.call(batch, messageBatches+"/%s/results", ended.ID)
	err := fetch.do(ctx, batchTransferLimit, read)
	if given := fetch.url.ResolveReference(parsed(ended.ResultsURL)); isMissing(err) && *given != fetch.url {
		fetch.url = *given
		return fetch.do(ctx, batchTransferLimit, read)
	}
	return err
}

func (b anthropicBatches) HowToCancel(batch evidence.Batch) string {
	return b.howToCancel(batch, messageBatches)
}
