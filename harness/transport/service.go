package transport

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// varVersion always has the role in its name, since LABSPEC_VERSION may be set for the version of labspec.
var varVersion = variable{suffix: "VERSION"}

// version names what stands behind the role's service or command.
func (s settings) version() string {
	return cmp.Or(s.get(varVersion.withRole(s.role)), strings.TrimSpace(s.models[entryName(s.role)].Version))
}

// isService reports whether the role's entry is a service, which its own variables have not replaced. The subject's
// name no role. They are also how a judge gets its model, so they never put one in a service's place.
func (s settings) isService() bool {
	replaces := func(v variable) bool { return s.own(v) != "" && !s.isForService(v.of(s.role)) }
	isReplaced := !isSubject(s.role) && slices.ContainsFunc([]variable{varModel, varAPI, varCommand}, replaces)
	return s.models[entryName(s.role)].HTTP != nil && !isReplaced
}

// isForService keeps the secret of a role's service from any other address.
func (s settings) isForService(variable string) bool {
	entry := s.models[entryName(s.role)].HTTP
	if entry == nil {
		return false
	}
	names := func(header string) bool { return strings.Contains(header, variable) }
	return slices.ContainsFunc(slices.Collect(maps.Values(entry.Headers)), names)
}

// serviceTarget checks the entry again, since it may come from a stranger's folder.
func (s settings) serviceTarget() (harness.Target, error) {
	complete, err := wire.CompleteService(entryName(s.role), *s.models[entryName(s.role)].HTTP)
	if err != nil {
		return harness.Target{}, fmt.Errorf("models.%s: %w", entryName(s.role), err)
	}
	return harness.Target{API: evidence.APIHTTP, Service: complete, Version: s.version()}, nil
}

// resumeService returns the stored target, if the settings give the same.
func (s settings) resumeService(was harness.Target) (harness.Target, error) {
	if !s.isService() || was.Service == nil {
		return was, fmt.Errorf("the run's %s was a service, but its folder or its variables, such as %s, now say "+
			"otherwise; unset those, or start a new run", s.role, varModel.of(s.role))
	}
	now, err := s.serviceTarget()
	stored, _ := wire.CompleteService(entryName(s.role), *was.Service)
	if err == nil && !reflect.DeepEqual(stored, now.Service) {
		err = fmt.Errorf("the folder's target for the %s is not the service of its config; start a new run", s.role)
	}
	return was, cmp.Or(err, s.checkSameVersion(was))
}

func (s settings) checkSameVersion(was harness.Target) error {
	name := varVersion.withRole(s.role)
	if now := s.get(name); now != "" && now != was.Version {
		return fmt.Errorf("the run used the version %s, but %s gives %s; start a new run, to keep them apart",
			s.quote(was.Version), name, s.quote(now))
	}
	return nil
}

// openService fills in the headers' variables, whose values are then redacted as keys are.
func (s settings) openService(target harness.Target) (harness.Transport, error) {
	secrets, header := s.keysNamed(secret.IsKeyName), http.Header{}
	var named []string
	for _, name := range slices.Sorted(maps.Keys(target.Service.Headers)) {
		template := target.Service.Headers[name]
		for _, match := range wire.HeaderVariable.FindAllStringSubmatch(template, -1) {
			variable, value := match[1], s.get(match[1])
			if value == "" || strings.ContainsFunc(value, unicode.IsControl) {
				return nil, fmt.Errorf("the %s's header %s needs %s; set it, on one line", s.role, name, variable)
			}
			secret.Remember(variable, value)
			secrets, named = append(secrets, value), append(named, variable)
			if _, token, hasScheme := strings.Cut(value, " "); hasScheme {
				secrets = append(secrets, token)
			}
		}
		header.Set(name, wire.HeaderVariable.ReplaceAllStringFunc(template, func(variable string) string {
			return s.get(strings.Trim(variable, "${}"))
		}))
	}
	site, _, _ := strings.Cut(target.Service.URL, "{{")
	opened := service{Service: *target.Service, client: newHTTPClient(site, secret.NewKeys(secrets...))}
	maps.Copy(opened.client.header, header)
	opened.keyHint = `give the service headers: {Authorization: "Bearer ${` + varKey.withRole(s.role) + `}"}`
	if named != nil {
		opened.keyHint = "check " + strings.Join(named, " and ")
	}
	return sender{target, opened.send, mostConnections()}, nil
}

// A service is an HTTP target that is no model's API.
type service struct {
	evidence.Service
	client *httpClient
	// keyHint says what to do about a 401 or a 403.
	keyHint string
}

func (s service) send(ctx context.Context, request harness.Request) harness.Reply {
	hasFiles := func(m harness.Message) bool { return len(m.Attachments) > 0 }
	if len(request.Tools) > 0 || slices.ContainsFunc(request.Messages, hasFiles) {
		return unsent("not sent: a service takes text alone, and this request has tools or attachments")
	}
	input := s.input(request)
	address, badAddress := wire.ServiceAddress(s.Service, input)
	body, err := wire.ServiceBody(s.Service, input, request.ExtraBody)
	if err = cmp.Or(badAddress, err); err != nil {
		return unsent("not sent: " + err.Error())
	}
	call := httpCall{method: wire.ServiceMethod(s.Service), url: address, body: body, mostBytes: maxReply, read: s.read}
	reply := s.client.exchange(ctx, request, call)
	setting := "models." + entryName(request.Role) + ".http.url"
	switch status := reply.Status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		reply.Error = withHint(reply.Error, s.keyHint)
	case status/100 == 3:
		reply.Error = withHint(reply.Error, "redirects are not followed, so set "+setting+" to the final address")
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		reply.Error = withHint(reply.Error, "check "+setting+", and the method")
	default:
		reply.Error = strings.ReplaceAll(reply.Error, varBaseURL.withFlag(request.Role), setting)
	}
	return reply
}

func (s service) read(got wire.Response, keys secret.Keys) harness.Reply {
	return wire.ReadService(s.Service, got, keys)
}

// input gives the prompt as a command would get it, so that no message is lost. The system messages are left out of it
// only where the service has a place for them.
func (s service) input(request harness.Request) wire.ServiceInput {
	var system, rest harness.Request
	for _, m := range request.Messages {
		if m.Role == "system" && wire.HasPlaceholder(s.Service, "system") {
			system.Messages = append(system.Messages, m)
		} else {
			rest.Messages = append(rest.Messages, m)
		}
	}
	rest.Schema, rest.SchemaOptional = request.Schema, request.SchemaOptional
	return wire.ServiceInput{Prompt: prompt(rest), System: prompt(system), Messages: request.Messages}
}
