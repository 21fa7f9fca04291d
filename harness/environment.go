package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
)

// OptionsFromEnv reads LABSPEC_REUSE, LABSPEC_IGNORE_MISSING, LABSPEC_BATCH, LABSPEC_SHARD and the variables of
// [DeviationsFromEnv] through getenv. The caller adds Transports.
func OptionsFromEnv(getenv func(string) string) (opts Options, err error) {
	opts.Reuse = filepath.SplitList(getenv("LABSPEC_REUSE"))
	if shard := getenv("LABSPEC_SHARD"); shard != "" {
		if err := opts.Shard.UnmarshalText([]byte(shard)); err != nil {
			return Options{}, fmt.Errorf("LABSPEC_SHARD (--shard): %w", err)
		}
	}
	switches := map[string]*bool{"LABSPEC_IGNORE_MISSING": &opts.IgnoreMissing, "LABSPEC_BATCH": &opts.Batch}
	for variable, on := range switches {
		if *on, err = strconv.ParseBool(cmp.Or(getenv(variable), "0")); err != nil {
			return Options{}, fmt.Errorf("%s is %q; set it to 1, or unset it", variable, getenv(variable))
		}
	}
	opts.Deviations, err = DeviationsFromEnv(getenv)
	return opts, err
}
