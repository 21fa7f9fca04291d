package transport

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/wire"
)

// A dialect is what an endpoint takes, as far as its refusals have said. Nothing in it changes a request's messages.
// A batch's marker stores it.
type dialect struct {
	TokenField string       `json:"token_field"`
	Caching    wire.Caching `json:"caching,omitzero"`
	// MostOutput is the model's highest output limit, and Window its context. Each is 0 until a server states it.
	MostOutput int `json:"most_output,omitzero"`
	Window     int `json:"window,omitzero"`
	// LacksSchemas leaves out a schema that is optional.
	LacksSchemas bool `json:"lacks_schemas,omitzero"`
}

// A sharedDialect is that of all the requests to one endpoint.
type sharedDialect struct {
	mu  sync.Mutex
	now dialect
	// hasSchemas says that a request with one has been answered.
	hasSchemas bool
}

func (s *sharedDialect) get() dialect {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

// leastRoom is the smallest output limit worth asking with. Below it, the request has overflowed the window.
const leastRoom = 256

// fit takes from a request what the endpoint is known to refuse.
func (d dialect) fit(request harness.Request) harness.Request {
	request.MaxTokens = d.outputLimit(request)
	if request.SchemaOptional && d.LacksSchemas {
		request.Schema = nil
	}
	return request
}

// outputLimit is a request's own, or less if the model or its window could not reach that.
func (d dialect) outputLimit(request harness.Request) int {
	limit := min(request.MaxTokens, cmp.Or(d.MostOutput, request.MaxTokens))
	if d.Window > 0 {
		// If this guess leaves the prompt too little, the refusal has the exact count.
		limit = min(limit, max(d.Window-promptBytes(request)/3, d.Window/4))
	}
	if request.Previous != nil && request.Previous.MaxTokens > 0 {
		limit = min(limit, request.Previous.MaxTokens)
	}
	return limit
}

func promptBytes(request harness.Request) int {
	const framing = 100     // of a message or a tool
	const attachment = 5000 // the bytes of a text that has about as many tokens
	size := len(request.Schema)
	for _, m := range request.Messages {
		size += framing + len(m.Content) + len(m.Attachments)*attachment
		for _, call := range m.ToolCalls {
			size += framing + len(call.Arguments)
		}
	}
	for _, tool := range request.Tools {
		size += framing + len(tool.Description) + len(tool.Parameters)
	}
	return size
}

func isRejection(reply harness.Reply) bool {
	status := cmp.Or(reply.InnerStatus, reply.Status)
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

// learn reads the refusal of a request that was sent in a dialect, with an output limit. If it says how to ask instead,
// the reply is marked to be sent again.
func (s *sharedDialect) learn(reply *harness.Reply, sent dialect, limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	said := plainWords(reply.Error)
	most, window := numberIn(said, statesMostOutput), numberIn(said, statesWindow)
	blamesLimit := strings.Contains(said, strconv.Itoa(limit))
	switch {
	case sent.TokenField == "max_tokens" && asksForNewerField.MatchString(said):
		s.now.TokenField = "max_completion_tokens"
	case sent.Caching != wire.NoCaching && namesCacheField.MatchString(said):
		s.now.Caching = wire.NoCaching
	case window > 0 && blamesLimit && roomIn(said, window, limit) >= leastRoom:
		s.now.Window, reply.MaxTokens = window, roomIn(said, window, limit)
	case window == 0 && most > 0 && most < limit && namesLimit.MatchString(said):
		s.now.MostOutput, reply.MaxTokens = most, most
	default:
		return
	}
	reply.Again, reply.Overflow = true, false
}

// learnOfSchemas reads the reply to a request with an optional schema. Servers word their lack of the feature in many
// ways, so until one has taken a schema, any refusal that nothing else explains is put down to that.
func (s *sharedDialect) learnOfSchemas(reply *harness.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := cmp.Or(reply.InnerStatus, reply.Status)
	couldBlame := isRejection(*reply) || status == http.StatusNotFound || status/100 == 5
	blamed := couldBlame && namesSchema.MatchString(plainWords(reply.Error))
	suspected := isRejection(*reply) && !reply.Overflow && !s.hasSchemas
	switch {
	case reply.Class == evidence.ClassResponse:
		s.hasSchemas = true
	case !reply.Again && (blamed || suspected):
		s.now.LacksSchemas, reply.Again = true, true
	}
}

// roomIn returns the output limit to try in a window that was too small for this one, or 0.
func roomIn(said string, window, limit int) int {
	input := numberIn(said, statesInput)
	if total := numberIn(said, statesTotal); total > limit {
		input = total - limit
	}
	switch {
	case input > 0 && window-input < limit && !strings.Contains(said, "at least"):
		return window - input
	case window < limit:
		return window
	}
	return limit / 2
}

// These match plainWords.
var (
	asksForNewerField = regexp.MustCompile(`(use|takes|requires|expects) max_completion_tokens`)
	namesCacheField   = regexp.MustCompile(`cache_control|prompt_cache_`)
	namesSchema       = regexp.MustCompile(`schema|response.?format|output_config|text\.format|structured|grammar`)
	namesLimit        = regexp.MustCompile(`max(imum)?[ _]?(output|completion|new)?[ _]?tokens`)
	statesMostOutput  = regexp.MustCompile(
		`(?:at most|less than or equal to|<=|model limit of|max_tokens: \d+ >|\[1, ?|between 1 and) ?(\d+)`)
	statesWindow = regexp.MustCompile(`(?:context (?:length|window) (?:is|of)(?: only)?|max_model_len=(?:\w+=)?|` +
		`\+ max_new_tokens must be <=|\d \+ \d+ >) ?(\d+)`)
	statesTotal = regexp.MustCompile(`requested (?:about |a total of )?(\d+) tokens`)
	statesInput = regexp.MustCompile(`(\d+) (?:inputs? tokens|\+ \d)`)

	quotesAndSeparators = regexp.MustCompile("[`'\"]|(\\d),(\\d{3})")
)

// plainWords is a message in lower case, with no quotes and no commas inside numbers.
func plainWords(message string) string {
	return quotesAndSeparators.ReplaceAllString(strings.ToLower(message), "$1$2")
}

// numberIn returns 0 if the pattern does not match.
func numberIn(said string, pattern *regexp.Regexp) int {
	match := pattern.FindStringSubmatch(said)
	if match == nil {
		return 0
	}
	number, err := strconv.ParseInt(match[1], 10, 32)
	if err != nil {
		return 0
	}
	return int(number)
}
