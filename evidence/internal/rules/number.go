package rules

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// The limits on length and exponent keep exact arithmetic cheap whatever a model writes.
const maxNumberLength = 1000

var numberForm = regexp.MustCompile(`\A[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?\z`)

// parseNumber returns the exact value of a decimal number, or nil if text is not one.
func parseNumber(text string) *big.Rat {
	text = strings.TrimSpace(text)
	if len(text) > maxNumberLength || !numberForm.MatchString(text) {
		return nil
	}
	value, _ := new(big.Rat).SetString(text)
	return value
}

func within(got, want *big.Rat, tolerance float64) bool {
	limit := parseNumber(strconv.FormatFloat(tolerance, 'e', -1, 64))
	if got == nil || want == nil || limit == nil {
		return false
	}
	gap := new(big.Rat).Sub(got, want)
	return gap.Abs(gap).Cmp(limit) <= 0
}
