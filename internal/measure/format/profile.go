package format

import (
	"errors"
	"io"

	"bisectd/internal/measure"
	"bisectd/internal/measure/profile"
	"bisectd/internal/refusal"
)

// readProfile gives a metric for the total and for each hot function. Those of time go by the function's name alone.
func readProfile(file io.Reader, into *collector) (Report, error) {
	content, err := io.ReadAll(file)
	if err != nil {
		return Report{}, err
	}
	p, err := profile.Read(content)
	if errors.Is(err, profile.ErrNotOne) {
		return Report{}, refusal.Invalid("", "the file begins as a pprof profile or folded stacks, and is neither; check that the profiler finished writing it, and unpack any other gzip file")
	} else if err != nil {
		return Report{}, err
	}
	format, unit, suffix := "pprof", p.Measure(), " "+p.Kind
	if p.Unit == "" {
		format = "folded-stacks"
	}
	into.addWorse("total"+suffix, unit, measure.Higher, p.Total)
	if p.Kind == "cpu" || p.Kind == profile.Samples {
		suffix = ""
	}
	for _, function := range p.Hot() {
		into.addWorse(function.Name+suffix, unit, measure.Higher, function.Value)
	}
	return into.report(format), nil
}
