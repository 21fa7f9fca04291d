package wire

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// unviewed gathers what a model is shown of a call, and the view lacks: the reasoning that goes back, a message's name,
// a tool's strict, and whatever labspec does not know. Only its names and its digest are kept.
type unviewed struct {
	names map[string]bool
	form  []byte
}

var (
	// viewedTypes are those of the messages, blocks and items that a view is made from.
	viewedTypes = []string{
		"", "message", "text", "input_text", "output_text", "function", "tool_use", "tool_result",
		"function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output",
	}
	// viewedFields are in the view where they are no list or object, and callFields in any form.
	viewedFields = []string{
		"type", "role", "text", "content", "output", "call_id", "tool_call_id", "tool_use_id", "is_error", "index",
	}
	callFields = []string{"name", "arguments", "input"}
	// unshown matches the members that no model is shown. Many change each time that a program starts.
	unshown = regexp.MustCompile(`^(id|status|logprobs|cache_control|prompt_cache_breakpoint|.*metadata.*)$`)
	// plainName keeps a program's own text out of the record.
	plainName = regexp.MustCompile(`^[a-z_]{1,32}$`)
)

// addMessage takes a message in its API's own form.
func (u *unviewed) addMessage(place int, n node) {
	kind := n.text("type")
	isCall := n.index("arguments") >= 0 || n.index("input") >= 0
	switch {
	case n.kind == '"' && n.name == "":
	case isReasoning(n):
		u.add(place, "reasoning", mapReasoning(n, placeholderOf))
	case n.kind != '{' && n.kind != '[':
		u.add(place, n.name, n)
	case !slices.Contains(viewedTypes, kind):
		u.add(place, kind, n)
	case n.text("phase") == "commentary":
		u.add(place, "commentary", nodeOf(contentText(n.get("content"))))
	default:
		for _, child := range n.children {
			isViewed := slices.Contains(viewedFields, child.name) && len(child.children) == 0 ||
				isCall && slices.Contains(callFields, child.name)
			if child.name == "role" && child.String() == "developer" { // the view says system
				isViewed = false
			}
			if !isViewed && !unshown.MatchString(child.name) {
				u.addMessage(place, child)
			}
		}
	}
}

// addMembers takes what is left of a tool, or of a reply's format.
func (u *unviewed) addMembers(place int, n node) {
	for _, member := range n.members() {
		if !unshown.MatchString(member.name) {
			u.add(place, member.name, member)
		}
	}
}

// addPropertyOrder takes the order of each schema's properties. A model follows it, and the view's hash sorts them.
func (u *unviewed) addPropertyOrder(n node) {
	var names []string
	for _, property := range n.get("properties").members() {
		names = append(names, property.name)
	}
	if !slices.IsSorted(names) {
		u.add(0, "property_order", nodeOf(fmt.Sprintf("%q", names)))
	}
	for _, child := range n.children {
		u.addPropertyOrder(child)
	}
}

func (u *unviewed) add(place int, name string, value node) {
	if value.isEmpty() {
		return
	}
	if value.kind == '{' {
		isUnshown := func(member node) bool { return unshown.MatchString(member.name) || member.isEmpty() }
		value = node{kind: '{', children: slices.DeleteFunc(slices.Clone(value.children), isUnshown)}
	}
	u.form = fmt.Appendf(u.form, "%d %q %x\n", place, name, sha256.Sum256(canonical(value)))
	if !plainName.MatchString(name) {
		name = "other"
	}
	u.names[name] = true
}

// addHeaders takes those that turn on a provider's features. The others name the client, or route the request.
func (u *unviewed) addHeaders(header http.Header) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if strings.HasSuffix(name, "-Beta") {
			features := strings.Fields(strings.ReplaceAll(strings.Join(header[name], " "), ",", " "))
			slices.Sort(features)
			u.add(0, strings.ReplaceAll(strings.ToLower(name), "-", "_"), nodeOf(strings.Join(features, ",")))
		}
	}
}

// String is empty if the view has everything.
func (u *unviewed) String() string {
	if u.form == nil {
		return ""
	}
	sum := sha256.Sum256(u.form)
	return fmt.Sprintf("%s (sha256:%x)", strings.Join(slices.Sorted(maps.Keys(u.names)), ", "), sum[:16])
}
