package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

func withHint(problem, hint string) string {
	if hint == "" {
		return problem
	}
	if !strings.HasSuffix(problem, "...") {
		problem = strings.TrimSuffix(problem, ".")
	}
	return problem + "; " + hint
}

// hint suggests the remedy for a failure that the server reported, if a setting may be the cause.
func (e *endpoint) hint(reply harness.Reply, request harness.Request) string {
	role, said := request.Role, strings.ToLower(reply.Error)
	status := cmp.Or(reply.InnerStatus, reply.Status)
	rejected, notFound := isRejection(reply), status == http.StatusNotFound
	sentTemperature := request.Temperature == nil || !request.Temperature.Omit
	switch {
	case rejected && e.otherTokenField(said) != "":
		return fmt.Sprintf("set %s to %s", varTokenField.withFlag(role), e.otherTokenField(said))
	case rejected && sentTemperature && strings.Contains(said, "temperature"):
		return "some models, such as recent Claude ones, refuse a temperature; to leave it out, " +
			"use --temperature none, LABSPEC_TEMPERATURE=none, or temperature: none in the config's protocol"
	case otherLimit(said, reply, request) > 0:
		return fmt.Sprintf("set LABSPEC_MAX_TOKENS (--max-tokens) to %d", otherLimit(said, reply, request))
	case (rejected || notFound) && e.otherAPI(said) != "":
		return fmt.Sprintf("set %s to %s", varAPI.withFlag(role), e.otherAPI(said))
	case status == http.StatusUnauthorized:
		return cmp.Or(e.keyHint, "check "+varKey.of(role))
	case status == http.StatusPaymentRequired:
		return "add credit or raise the spending limit, then resume"
	case status/100 == 3:
		return fmt.Sprintf("redirects are not followed, so set %s to the final address", varBaseURL.withFlag(role))
	case strings.HasPrefix(reply.Error, wire.ErrOtherAPI.Error()):
		return "check " + varAPI.withFlag(role)
	case notFound && strings.Contains(said, "model"):
		return "check " + varModel.withFlag(role)
	case notFound || status == http.StatusMethodNotAllowed || strings.HasPrefix(reply.Error, wire.ErrWebPage.Error()):
		return e.addressHint(role)
	}
	return ""
}

var exceedsMinute = regexp.MustCompile(`request too large .*tokens per min.* limit (\d+), requested`)

// otherLimit returns the output limit to try, or 0, after a refusal that did not say what would fit.
func otherLimit(said string, reply harness.Reply, request harness.Request) int {
	const usual = 4096 // which nearly every model takes
	budget, perMinute := wire.ThinkingBudget(request), numberIn(plainWords(said), exceedsMinute)
	switch {
	case perMinute > 0 && request.MaxTokens > perMinute/2: // the provider counts all of it against the rate
		return perMinute / 4
	case !isRejection(reply):
		return 0
	case budget >= request.MaxTokens && strings.Contains(said, "budget_tokens"):
		return budget + usual
	case reply.Again || request.MaxTokens <= usual:
		return 0
	case reply.Overflow && promptBytes(request) < usual: // so short a prompt cannot be the cause
		return usual / 4
	case !reply.Overflow && namesLimit.MatchString(said):
		return usual
	}
	return 0
}

func (e *endpoint) addressHint(role string) string {
	address, base := varBaseURL.withFlag(role), parsed(e.target.BaseURL)
	if other := wire.AtPath(base.Path); other != nil && other != wire.Embeddings {
		const hint = "%s ends in %s; for that API, set %s to %s"
		return fmt.Sprintf(hint, address, other.Path, varAPI.withFlag(role), other.Name)
	}
	if !strings.Contains(base.Path, "/v1") && base.RawQuery == "" {
		return address + " may lack /v1 at its end"
	}
	return "check " + address
}

// otherAPI returns the API to try, if an error says that it is the one supported.
func (e *endpoint) otherAPI(said string) evidence.API {
	for _, api := range wire.APIs {
		if api != e.api && strings.Contains(said, "v1"+api.Path) && strings.Contains(said, "support") {
			return api.Name
		}
	}
	return ""
}

var unknownField = regexp.MustCompile(`unsupported|not supported|unrecognized|unknown|not permitted|unexpected`)

// otherTokenField returns the field to try, if an error complains of the name of ours.
func (e *endpoint) otherTokenField(said string) string {
	if e.api.OpenAITokenField == "" || !strings.Contains(said, e.target.TokenField) {
		return ""
	}
	switch {
	case !unknownField.MatchString(said) && !asksForNewerField.MatchString(plainWords(said)):
		return ""
	case e.target.TokenField == "max_tokens":
		return "max_completion_tokens"
	}
	return "max_tokens"
}

// explain says why a request got no whole reply. Errors of the HTTP layer may quote the server's
// bytes, so only those of the layers below it are passed on.
func (c *httpClient) explain(ctx context.Context, err error, request harness.Request) string {
	address := varBaseURL.withFlag(request.Role)
	network, isNetwork := errors.AsType[*net.OpError](err)
	certificate, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	brief := func(cause any) string { return secret.Head(c.keys.Line(fmt.Sprint(cause)), 160) }
	switch {
	case ctx.Err() != nil:
		return whyEnded(ctx.Err())
	case errors.Is(err, errConnectTimeout):
		return fmt.Sprintf("no connection to %s within %s; check %s, or raise the protocol's connect_timeout",
			c.host, evidence.Duration(connectTimeout(request)), address)
	case isNetwork && network.Op == "proxyconnect":
		return fmt.Sprintf("cannot connect to the proxy: %s; check HTTPS_PROXY and HTTP_PROXY", brief(network.Err))
	case isNetwork && network.Op == "dial":
		return fmt.Sprintf("cannot connect to %s: %s; check that the server is running, and %s",
			c.host, brief(network.Err), address)
	case isCertificate:
		return fmt.Sprintf("the certificate of %s is not trusted: %s", c.host, brief(certificate.Err))
	case notTLS:
		return fmt.Sprintf("%s does not speak TLS; try http:// in %s", c.host, address)
	case isNetwork:
		return "the connection was cut before the reply was complete: " + brief(network.Err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was cut before the reply was complete"
	}
	text := err.Error()
	if i := strings.IndexAny(text, `"'`); i >= 0 {
		text = text[:i]
	}
	if strings.Contains(text, "malformed") {
		return "the server's reply is not valid HTTP"
	}
	return "the exchange failed: " + brief(strings.TrimRight(text, " :="))
}
