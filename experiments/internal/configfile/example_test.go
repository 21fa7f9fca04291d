package configfile_test

import (
	"fmt"
	"testing/fstest"

	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
)

func ExampleExample() {
	type config struct {
		Name string `json:"name"`
	}
	build := func(c config, _ harness.Origin) (harness.Experiment, error) {
		return harness.Experiment{Design: harness.Design{Experiment: c.Name}}, nil
	}
	files := fstest.MapFS{"example/labspec.yaml": {Data: []byte("name: greetings")}}

	exp := configfile.Example("mine", files, build)
	fmt.Println(exp.Design.Experiment, exp.Origin.Source, exp.Err)
	// Output: greetings mine <nil>
}
