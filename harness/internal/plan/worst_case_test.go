package plan

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/wire"
)

// worstOfCall reads a body as the proxy does that of a program.
func worstOfCall(t *testing.T, name evidence.API, body string) WorstCase {
	t.Helper()
	call, err := wire.Named(name).ReadCall(nil, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return WorstCaseOf(call.Request)
}

func TestAnImageCountsByItsPixels(t *testing.T) {
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.NoCompression}
	if err := encoder.Encode(&file, image.NewGray(image.Rect(0, 0, 1000, 1000))); err != nil {
		t.Fatal(err)
	}
	megabyte := base64.StdEncoding.EncodeToString(file.Bytes())
	inline := `"data:image/png;base64,` + megabyte + `"`
	const (
		chat      = `{"model":%q,"messages":[{"role":"user","content":[%s]}]}`
		result    = `{"model":%q,"messages":[{"role":"user","content":[{"type":"tool_result","content":[%s]}]}]}`
		responses = `{"model":%q,"input":[{"type":"function_call_output","call_id":"c","output":[%s]}]}`
		byAddress = `{"type":"image_url","image_url":{"url":"http://127.0.0.1/a.png"}}`
	)
	for _, c := range []struct {
		api               evidence.API
		body, model, part string
		tokens            int64
	}{
		{evidence.APIOpenAI, chat, "m", `{"type":"image_url","image_url":{"url":` + inline + `}}`, 3796},
		{evidence.APIResponses, responses, "m", `{"type":"input_image","image_url":` + inline + `}`, 3796},
		{evidence.APIAnthropic, result, "claude", `{"type":"image","source":{"data":"` + megabyte + `"}}`, 3796},
		{evidence.APIAnthropic, chat, "claude", `{"type":"image","source":{"type":"file","file_id":"f"}}`, 4800},
		{evidence.APIOpenAI, chat, "m", strings.Repeat(byAddress+",", 19) + byAddress, 20 * 36_000},
		{evidence.APIOpenAI, chat, "gpt-4o-mini", byAddress, 48_200},
	} {
		got := worstOfCall(t, c.api, fmt.Sprintf(c.body, c.model, c.part))
		if got.Input < c.tokens || got.Input > c.tokens+2000 || got.Unbounded != "" {
			t.Errorf("%.60s has the worst case %+v, want a little over %d tokens", c.part, got, c.tokens)
		}
	}
}

func TestADensePageCountsByItsText(t *testing.T) {
	page := "%PDF-1.4 <</Type/Page/Count 1>> <<>> stream\nBT (" + strings.Repeat("7", 80_000) + ") Tj ET endstream %%EOF"
	got := worstOfCall(t, evidence.APIAnthropic, `{"messages":[{"role":"user","content":[{"type":"document",`+
		`"source":{"type":"base64","data":"`+base64.StdEncoding.EncodeToString([]byte(page))+`"}}]}]}`)
	if got.Input < 87_746 || got.Input > 90_000 {
		t.Errorf("a page of 80,000 digits has the worst case %+v", got)
	}
}

func TestAnAttachmentCountsByItsPixelsOrPages(t *testing.T) {
	for tokens, a := range map[int64]evidence.Attachment{3796: {Width: 1000, Height: 1000}, 2 * 16_746: {Pages: 2}} {
		got := WorstCaseOf(evidence.Request{Messages: []evidence.Message{{Attachments: []evidence.Attachment{a}}}})
		if got.Input < tokens || got.Input > tokens+2000 || got.Unbounded != "" {
			t.Errorf("%+v has the worst case %+v, want a little over %d tokens", a, got, tokens)
		}
	}
	pdf := base64.StdEncoding.EncodeToString([]byte("%PDF-1.4 <</Type/Page/Count 1>> %%EOF"))
	got := worstOfCall(t, evidence.APIAnthropic,
		`{"messages":[{"role":"user","content":[{"type":"document","source":{"type":"base64","data":"`+pdf+`"}}]}]}`)
	if got.Input < 16_746 || got.Input > 2*16_746 || got.Unbounded != "" {
		t.Errorf("a program's PDF of one page has the worst case %+v", got)
	}
}

func TestWhatHasNoBound(t *testing.T) {
	for members, want := range map[string]string{
		`"web_search_options":{}`:                    "web_search_options",
		`"service_tier":"priority"`:                  "service_tier",
		`"tools":[{"type":"web_search_20250305"}]`:   `the server's tool "web_search_20250305"`,
		`"tools":[{"type":"function"},{"type":"x"}]`: `the server's tool "x"`,

		`"context_management":{"edits":[{"type":"compact_20260112"}]}`: "the server's compaction in context_management",
		`"context_management":{"edits":[{"type":"clear_thinking"}]}`:   "",
		`"n":1,"service_tier":"flex","modalities":[ "text" ]`:          "",
		`"tools":[{"name":"web_search"},{"type":"bash_20250124"}]`:     "",
	} {
		inExtraBody := WorstCaseOf(evidence.Request{Params: evidence.Params{ExtraBody: []byte("{" + members + "}")}})
		body := `{"messages":[{"role":"user","content":"hi"}],` + members + `}`
		fromProgram := worstOfCall(t, evidence.APIAnthropic, body)
		if inExtraBody.Unbounded != want || fromProgram.Unbounded != want {
			t.Errorf("%s has %q in extra_body and %q from a program, want %q",
				members, inExtraBody.Unbounded, fromProgram.Unbounded, want)
		}
	}
	const pdf = `{"messages":[{"role":"user","content":[{"type":"document","source":{"type":"url"}}]}]}`
	if got := worstOfCall(t, evidence.APIAnthropic, pdf); got.Unbounded == "" {
		t.Errorf("a PDF has the bound %+v", got)
	}
}

func TestAProgramsCacheMarksAreSeen(t *testing.T) {
	for mark, want := range map[string][2]bool{
		``:                                      {false, false},
		`,"cache_control":{"type":"ephemeral"}`: {true, false},
		`,"cache_control":{"ttl": "1h"}`:        {true, true},
	} {
		body := `{"messages":[{"role":"user","content":[{"type":"text","text":"hi"` + mark + `}]}]}`
		if got := worstOfCall(t, evidence.APIAnthropic, body); [2]bool{got.Cached, got.CachedLong} != want {
			t.Errorf("with %q the worst case is %+v, want the writes %v", mark, got, want)
		}
	}
}
