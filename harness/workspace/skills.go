package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/labspec/labspec/harness/input"
)

// skillFile holds the instructions of a skill that is a folder.
const skillFile = "SKILL.md"

var (
	// Front matter is read by its lines, since agents take much that is not YAML, such as a colon in a description.
	frontMatter = regexp.MustCompile(`(?s)^---[ \t]*\n(.*?)\n---(\s|$)`)
	nameLine    = regexp.MustCompile(`(?m)^name:[ \t]*["']?([^"'#\n]*).*$`)
	keyOfLine   = regexp.MustCompile(`(?m)^[\w-]+:[ \t]*`)
	folderName  = regexp.MustCompile(`^[\pL\pN][\pL\pN ._-]*$`)
)

// A Skill is the text of a SKILL.md. Without front matter, it has only a Body.
type Skill struct {
	Name string
	// Description has the values of the rest of the front matter.
	Description string
	Body        string
}

// ParseSkill splits a text whose lines end in \n.
func ParseSkill(text string) Skill {
	head := frontMatter.FindStringSubmatch(text)
	if head == nil {
		return Skill{Body: strings.TrimSpace(text)}
	}
	skill := Skill{Body: strings.TrimSpace(text[len(head[0]):])}
	if name := nameLine.FindStringSubmatch(head[1]); name != nil {
		skill.Name = strings.TrimSpace(name[1])
	}
	skill.Description = strings.TrimSpace(keyOfLine.ReplaceAllString(nameLine.ReplaceAllString(head[1], ""), ""))
	return skill
}

// forAgent spells out a setup that names an agent: its command, and its skills and instructions as files.
func (h *Home) forAgent(s Setup) (Setup, error) {
	if s.Agent == "" {
		if len(s.Skills) > 0 || s.Instructions != "" {
			return s, fmt.Errorf("skills and instructions go where a named agent looks; set agent to %s, "+
				"or for a program of your own, use files", agentNames())
		}
		return s, nil
	}
	agent, err := agentNamed(s.Agent)
	if err != nil {
		return s, err
	}
	if len(s.Program) > 0 {
		return s, errors.New("there is both an agent and a program; keep one")
	}
	files := map[string]string{}
	maps.Copy(files, s.Files)
	add := func(target, from string) error {
		if other, taken := files[target]; taken {
			return fmt.Errorf("%s and %s would both be installed as %s; keep one, or rename it", other, from, target)
		}
		files[target] = from
		return nil
	}
	for _, skill := range s.Skills {
		place, err := h.placeOf(skill)
		if err == nil {
			err = add(path.Join(h.followLinks(s.Fixture, agent.skills), place), skill)
		}
		if err != nil {
			return s, fmt.Errorf("skills: %w", err)
		}
	}
	if s.Instructions != "" {
		_, err := input.Dir{Path: h.dir}.Text(s.Instructions)
		if err := cmp.Or(err, add(agent.instructions, s.Instructions)); err != nil {
			return s, fmt.Errorf("instructions: %w", err)
		}
	}
	s.Program, s.Files = []string{agent.command}, files
	return s, nil
}

// followLinks returns where a folder of the fixture really is. A project often links one agent's skills to another's.
func (h *Home) followLinks(fixture, folder string) (found string) {
	_, t, err := h.source(fixture)
	if err != nil { // there is none, or Episode reports it
		return folder
	}
	for name := range strings.SplitSeq(folder, "/") {
		found = path.Join(found, name)
		if e := t.entries[found]; e.isLink() {
			found = path.Join(path.Dir(found), e.content)
		}
	}
	return found
}

// placeOf returns where a skill's folder, or its lone file, goes among an agent's skills. It goes by the skill's own
// name, so that the model cannot tell two versions apart by their folders.
func (h *Home) placeOf(from string) (string, error) {
	planned, t, err := h.source(from)
	if err != nil {
		return "", err
	}
	file, within := ".", skillFile
	if t.entries["."].mode.IsDir() {
		file, within = skillFile, ""
	}
	if _, has := t.entries[file]; !has {
		return "", fmt.Errorf("%s has no %s; name each skill's own folder", t.root, skillFile)
	}
	text, err := input.Dir{}.Text(t.path(file))
	if err != nil {
		return "", err
	}
	skill := ParseSkill(text)
	if skill.Description == "" {
		return "", fmt.Errorf("%s has no description, by which an agent would choose it; start it with these lines, "+
			"or give it as instructions:\n  ---\n  name: NAME\n  description: When to use it.\n  ---", t.path(file))
	}
	name := cmp.Or(skill.Name, strings.TrimSuffix(path.Base(strings.TrimSuffix(planned.Path, "/"+skillFile)), ".md"))
	if !folderName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return "", fmt.Errorf("%s has the name %.80q, which cannot be its folder's; "+
			"give it up to 64 letters, digits and dashes, as in name: fix-bugs", t.path(file), name)
	}
	return path.Join(name, within), nil
}
