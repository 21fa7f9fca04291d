package analysis

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// differentDesigns returns the refusal to compare, with the differences.
func differentDesigns(dirA, dirB string) error {
	a, errA := evidence.Open(dirA)
	b, errB := evidence.Open(dirB)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	design, errA := differingFields(a.Setup.Design, b.Setup.Design)
	blocks, errB := differingBlocks(a, b)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	return fmt.Errorf("the runs have different designs, so their blocks cannot be paired (- %s, + %s):\n%s\nRun one design twice, for example from one folder that labspec prepare wrote",
		dirA, dirB, strings.Join(slices.Concat(design, blocks), "\n"))
}

func differingBlocks(a, b *evidence.Folder) ([]string, error) {
	next, stop := iter.Pull2(b.Blocks())
	defer stop()
	var first []string
	countA, countB, differ := 0, 0, 0
	for blockA, errA := range a.Blocks() {
		blockB, errB, more := next()
		if err := errors.Join(errA, errB); err != nil {
			return nil, err
		}
		if countA++; !more {
			continue
		}
		if countB++; reflect.DeepEqual(blockA, blockB) {
			continue
		}
		if differ++; differ == 1 {
			// Claims follow from the material, and would crowd it out.
			if !reflect.DeepEqual(blockA.Jobs, blockB.Jobs) {
				blockA.Claims, blockB.Claims = nil, nil
			}
			fields, err := differingFields(blockA, blockB)
			if err != nil {
				return nil, err
			}
			first = append([]string{fmt.Sprintf("  The first is block %d:", countA)}, fields...)
		}
	}
	for _, err, more := next(); more; _, err, more = next() {
		if countB++; err != nil {
			return nil, err
		}
	}
	var lines []string
	if countA != countB {
		lines = append(lines, fmt.Sprint("  - blocks: ", countA), fmt.Sprint("  + blocks: ", countB))
	}
	if differ > 0 {
		lines = append(lines, fmt.Sprintf("  The plans differ in %d of their first %s.", differ, text.Count(min(countA, countB), "block")))
	}
	return append(lines, first...), nil
}

// differingFields lists the leaves of two values' JSON forms that differ, as - and + lines.
func differingFields[T any](a, b T) ([]string, error) {
	var paths names
	var leaves [2]map[string]string
	for side, value := range []T{a, b} {
		data, err := json.Marshal(value, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		leaves[side] = map[string]string{}
		for decoder := jsontext.NewDecoder(bytes.NewReader(data)); ; {
			token, err := decoder.ReadToken()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			parent, length := decoder.StackIndex(decoder.StackDepth())
			if isName := parent == '{' && length%2 == 1; !isName && !strings.ContainsRune("{}[]", rune(token.Kind())) {
				path := strings.ReplaceAll(string(decoder.StackPointer())[1:], "/", ".")
				paths.number(path)
				leaves[side][path] = token.String()
			}
		}
	}
	const mostShown = 8
	var lines []string
	differ := 0
	for _, path := range paths.list {
		if before, after := leaves[0][path], leaves[1][path]; before != after {
			if differ++; differ <= mostShown {
				path, from := strings.Trim(strconv.Quote(path), `"`), sharedStart(before, after)
				lines = append(lines, fmt.Sprintf("  - %s: %s", path, around(before, from)), fmt.Sprintf("  + %s: %s", path, around(after, from)))
			}
		}
	}
	if differ > mostShown {
		lines = append(lines, "  and "+text.Count(differ-mostShown, "more field"))
	}
	return lines, nil
}

// sharedStart counts the characters with which both texts begin.
func sharedStart(a, b string) int {
	x, y, n := []rune(a), []rune(b), 0
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	return n
}

// around shows text near a position, with anything that a terminal would act on spelled out.
func around(text string, position int) string {
	runes := []rune(text)
	start, end := max(0, position-30), min(len(runes), position+50)
	quoted := strconv.Quote(string(runes[start:end]))
	shown := quoted[1 : len(quoted)-1]
	if start > 0 {
		shown = "..." + shown
	}
	if end < len(runes) {
		shown += "..."
	}
	return cmp.Or(shown, "(none)")
}
