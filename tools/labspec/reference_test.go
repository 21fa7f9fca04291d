package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/experiments/window"
)

var (
	codeWord  = regexp.MustCompile(`\w+`)
	shownFlag = regexp.MustCompile("[` ]--([a-z][a-z-]*)")
	// commandRow is a row of a table that starts with a word, which may be a command.
	commandRow = regexp.MustCompile("(?m)^\\| `([a-z]+)[ `].*$")
)

// TestReferenceHasEveryKey fails when a config gains a key that the manual does not show.
func TestReferenceHasEveryKey(t *testing.T) {
	t.Parallel()
	shared := wordsInCode(referencePage(t, "config.md"))
	published := slices.Concat(shared, wordsInCode(referencePage(t, "experiments.md")))
	for config, shown := range map[reflect.Type][]string{
		reflect.TypeFor[agent.Config]():    shared,
		reflect.TypeFor[blindab.Config]():  shared,
		reflect.TypeFor[position.Config](): published,
		reflect.TypeFor[window.Config]():   published,
	} {
		keys := jsonKeys(config)
		if !slices.Contains(keys, "per_job") {
			t.Errorf("the keys of %v are %v, want the nested ones too", config, keys)
		}
		for _, key := range keys {
			if !slices.Contains(shown, key) {
				t.Errorf("the manual's reference does not show the key %s of %v", key, config)
			}
		}
	}
}

// TestReferenceHasEveryField fails when the JSON of a report or a comparison gains a field that no page describes.
func TestReferenceHasEveryField(t *testing.T) {
	t.Parallel()
	shown := wordsInCode(referencePage(t, "format/outputs.md") + referencePage(t, "format/README.md"))
	for _, output := range []reflect.Type{reflect.TypeFor[analysis.Result](), reflect.TypeFor[analysis.Comparison]()} {
		fields := jsonKeys(output)
		if !slices.Contains(fields, "holm_p") {
			t.Errorf("the fields of %v are %v, want the nested ones too", output, fields)
		}
		for _, field := range fields {
			if !slices.Contains(shown, field) {
				t.Errorf("docs/format/outputs.md does not show the field %s of %v", field, output)
			}
		}
	}
}

// TestReferenceHasEveryFlag holds docs/commands.md against the command's grammar, in both directions.
func TestReferenceHasEveryFlag(t *testing.T) {
	t.Parallel()
	page := referencePage(t, "commands.md")
	shown := flagsIn(page)
	rows := map[string]string{}
	for _, row := range commandRow.FindAllStringSubmatch(page, -1) {
		rows[row[1]] = row[0]
	}
	grammar := kong.Must(&commands{}, kong.Vars{"apis": "", "version": ""}).Model
	all := flagNames(grammar.Node)
	for _, command := range grammar.Children {
		own := flagNames(command)
		all = append(all, own...)
		if rows[command.Name] == "" {
			t.Errorf("docs/commands.md has no row for %s", command.Name)
		}
		for _, flag := range flagsIn(rows[command.Name]) {
			if !slices.Contains(own, flag) {
				t.Errorf("docs/commands.md gives %s the flag --%s, which it does not have", command.Name, flag)
			}
		}
		for _, flag := range own {
			if !slices.Contains(shown, strings.TrimPrefix(flag, "judge-")) {
				t.Errorf("docs/commands.md does not show the flag --%s of %s", flag, command.Name)
			}
		}
	}
	for _, flag := range shown {
		if !slices.Contains(all, flag) {
			t.Errorf("docs/commands.md shows --%s, which no command has", flag)
		}
	}
}

func referencePage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// wordsInCode lists the words of a page's blocks and spans of code.
func wordsInCode(page string) []string {
	code := codeBlock.FindAllString(page, -1)
	code = append(code, codeSpan.FindAllString(codeBlock.ReplaceAllString(page, ""), -1)...)
	return codeWord.FindAllString(strings.Join(code, " "), -1)
}

// jsonKeys lists the keys that the JSON of a type can have, at any depth.
func jsonKeys(of reflect.Type) (keys []string) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return jsonKeys(of.Elem())
	case reflect.Struct:
		for field := range of.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if key != "" && key != "-" {
				keys = append(keys, key)
			} else if key == "-" || !field.Anonymous {
				continue
			}
			keys = append(keys, jsonKeys(field.Type)...)
		}
	}
	return keys
}

func flagsIn(text string) (names []string) {
	for _, flag := range shownFlag.FindAllStringSubmatch(text, -1) {
		names = append(names, flag[1])
	}
	return names
}

func flagNames(command *kong.Node) (names []string) {
	for _, flag := range command.Flags {
		names = append(names, flag.Name)
	}
	return names
}
