package jobfile

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// maxValuesBytes leaves each of the most values 400 bytes.
const maxValuesBytes = 4 << 20

// readValues puts the lines of the file that over names in its place.
func (c *collector) readValues(causes *job.Causes) error {
	name, path, named := strings.Cut(causes.Over, "=")
	if !named {
		return nil
	}
	file, err := os.Open(c.locate(path))
	if err != nil {
		return unreadable("over", path, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxValuesBytes+1))
	if err != nil {
		return unreadable("over", path, err)
	}
	if len(text) > maxValuesBytes {
		return refusal.TooLarge("over", "%s is larger than %d MiB; list at most %d values, a line each", path, maxValuesBytes>>20, job.MaxValues)
	}
	causes.Over, causes.OverValues = name, nil
	for _, line := range strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line+" ", "# ") {
			causes.OverValues = append(causes.OverValues, line)
		}
	}
	if len(causes.OverValues) == 0 {
		return refusal.Invalid("over", "%s is empty; list the values of %s in it, a line each, from good to bad", path, name)
	}
	return nil
}
