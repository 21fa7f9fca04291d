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
	rejected := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	switch {
	case rejected && e.otherTokenField(said) != "":
		return fmt.Sprintf("set %s to %s", varTokenField.withFlag(role), e.otherTokenField(said))
	case rejected && strings.Contains(said, "temperature") && (request.Temperature == nil || !request.Temperature.Omit):
		return "some models, such as recent Claude ones, refuse a temperature; to leave it out, use --temperature none, " +
			"LABSPEC_TEMPERATURE=none, or temperature: none in the config's protocol"
	case (rejected || status == http.StatusNotFound) && e.target.API == evidence.APIOpenAI && strings.Contains(said, "v1/responses") && strings.Contains(said, "support"):
		return "set " + varAPI.withFlag(role) + " to responses"
	case status == http.StatusUnauthorized:
		return "check " + varKey.of(role)
	case status == http.StatusPaymentRequired:
		return "add credit or raise the spending limit, then resume"
	case status/100 == 3:
		return fmt.Sprintf("redirects are not followed, so set %s to the final address", varBaseURL.withFlag(role))
	case strings.HasPrefix(reply.Error, wire.ErrOtherAPI.Error()):
		return "check " + varAPI.withFlag(role)
	case status == http.StatusNotFound && strings.Contains(said, "model"):
		return "check " + varModel.withFlag(role)
	case status != http.StatusNotFound && status != http.StatusMethodNotAllowed && !strings.HasPrefix(reply.Error, wire.ErrWebPage.Error()):
		return ""
	case strings.HasSuffix(parsed(e.target.BaseURL).Path, "/responses"):
		return fmt.Sprintf("%s ends in /responses; for that API, set %s to responses", varBaseURL.withFlag(role), varAPI.withFlag(role))
	case !strings.Contains(e.url.Path, "/v1") && e.url.RawQuery == "":
		return varBaseURL.withFlag(role) + " may lack /v1 at its end"
	}
	return "check " + varBaseURL.withFlag(role)
}

// otherTokenField returns the field to try, if an error complains of the name of ours.
func (e *endpoint) otherTokenField(said string) string {
	if e.target.API != evidence.APIOpenAI || !strings.Contains(said, e.target.TokenField) {
		return ""
	}
	unknown := false
	for _, word := range []string{"unsupported", "not supported", "unrecognized", "unknown", "not permitted", "unexpected"} {
		unknown = unknown || strings.Contains(said, word)
	}
	switch {
	case e.target.TokenField == "max_tokens" && (unknown || strings.Contains(said, "max_completion_tokens") && !strings.Contains(said, "too large")):
		return "max_completion_tokens"
	case unknown:
		return "max_tokens"
	}
	return ""
}

// explain says why a request got no whole reply. Errors of the HTTP layer may quote the server's
// bytes, so only those of the layers below it are passed on.
func (e *endpoint) explain(ctx context.Context, err error, request harness.Request) string {
	address := varBaseURL.withFlag(request.Role)
	network, isNetwork := errors.AsType[*net.OpError](err)
	certificate, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	brief := func(text string) string { return secret.Head(e.keys.Line(text), 160) }
	switch {
	case ctx.Err() != nil:
		return whyEnded(ctx.Err())
	case errors.Is(err, errConnectTimeout):
		return fmt.Sprintf("no connection to %s within %s; check %s, or raise the protocol's connect_timeout",
			e.url.Host, cmp.Or(request.ConnectTimeout, defaultConnectTimeout), address)
	case isNetwork && network.Op == "proxyconnect":
		return fmt.Sprintf("cannot connect to the proxy: %s; check HTTPS_PROXY and HTTP_PROXY", brief(network.Err.Error()))
	case isNetwork && network.Op == "dial":
		return fmt.Sprintf("cannot connect to %s: %s; check that the server is running, and %s", e.url.Host, brief(network.Err.Error()), address)
	case isCertificate:
		return fmt.Sprintf("the certificate of %s is not trusted: %s", e.url.Host, brief(certificate.Err.Error()))
	case notTLS:
		return fmt.Sprintf("%s does not speak TLS; try http:// in %s", e.url.Host, address)
	case isNetwork:
		return "the connection was cut before the reply was complete: " + brief(network.Err.Error())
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
