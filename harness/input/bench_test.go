package input_test

import (
	"strings"
	"testing"
)

func BenchmarkCases(b *testing.B) {
	question := strings.Repeat("Which of these, if any, is the capital? ", 100)
	for name, content := range map[string]string{
		"cases.csv":   "id,question,expected\n" + strings.Repeat(`1,"`+question+"\",Paris\n", 10_000),
		"cases.jsonl": strings.Repeat(`{"id":"1","question":"`+question+`","expected":"Paris"}`+"\n", 10_000),
	} {
		b.Run(name, func(b *testing.B) {
			dir := holding(name, content)
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				for _, err := range dir.Cases(name) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
