package profile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bisectd/internal/refusal"
)

// MaxBytes is the size of the largest pprof profile, unpacked. Reading one takes about twenty times as much memory.
const MaxBytes = 32 << 20

// ErrNotOne says that a file is in neither format.
var ErrNotOne = errors.New("not a profile")

// Samples is the kind of folded stacks, which do not say what they count.
const Samples = "samples"

var (
	number     = regexp.MustCompile(`^\d+(\.\d+)?$`)
	lineNumber = regexp.MustCompile(`:\d+\)`)
	// nestedCall tells stacks from lists of numbers, and from lines such as "puts 12; gets 30".
	nestedCall = regexp.MustCompile(`[^;\s];[\pL_\[<(][^;]*$`)
)

// Packed says that a file begins as a pprof profile does: as gzip.
func Packed(head []byte) bool { return bytes.HasPrefix(head, []byte{0x1f, 0x8b}) }

// Folded says that some whole lines are folded stacks.
func Folded(text []byte) bool {
	nested := false
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		frames, _, ok := cutCount(line)
		if !ok || bytes.HasSuffix(frames, []byte(":")) || bytes.HasSuffix(frames, []byte("=")) {
			return false
		}
		nested = nested || nestedCall.Match(frames)
	}
	return nested
}

// Read returns the profile that a file holds.
func Read(content []byte) (*Profile, error) {
	if Packed(content) {
		return readPprof(content)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !Folded(text) {
		return nil, ErrNotOne
	}
	return readFolded(text), nil
}

// readFolded leaves out the line numbers that py-spy and others add to names, since edits move them.
func readFolded(text []byte) *Profile {
	p := newProfile(Samples, "", 1)
	for line := range bytes.Lines(text) {
		if frames, count, ok := cutCount(line); ok && len(frames) > 0 {
			stack := strings.Split(lineNumber.ReplaceAllString(string(frames), ")"), ";")
			slices.Reverse(stack)
			p.add(stack, count)
		}
	}
	return p
}

// cutCount parts a line of folded stacks into its frames, from the root on, and its count.
func cutCount(line []byte) (frames []byte, count float64, ok bool) {
	line = bytes.TrimSpace(line)
	at := bytes.LastIndexByte(line, ' ')
	if !number.Match(line[at+1:]) {
		return nil, 0, false
	}
	count, err := strconv.ParseFloat(string(line[at+1:]), 64)
	// A sample that caught no frame is a count alone.
	return bytes.TrimSpace(line[:at+1]), count, err == nil
}

func readPprof(content []byte) (*Profile, error) {
	var unpacked []byte
	packed, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		unpacked, err = io.ReadAll(io.LimitReader(packed, MaxBytes+1))
	}
	if err != nil {
		return nil, refusal.Invalid("", "the gzip file is damaged (%v); check that the profiler finished writing it", err)
	}
	if len(unpacked) > MaxBytes {
		return nil, refusal.TooLarge("", "the gzip file holds more than %d MiB; profile for less time, or unpack it if it is no pprof profile", MaxBytes>>20)
	}
	source, err := pprof.ParseData(unpacked)
	if err != nil || len(source.SampleType) == 0 {
		return nil, ErrNotOne
	}
	index, err := source.SampleIndexByName("")
	if err != nil {
		return nil, ErrNotOne
	}
	kind := source.SampleType[index]
	p := newProfile(kind.Type, kind.Unit, 1)
	if source.PeriodType != nil && source.PeriodType.Unit == kind.Unit {
		p.Period = float64(source.Period)
	}
	for _, sample := range source.Sample {
		p.add(stackOf(sample), float64(sample.Value[index]))
	}
	return p, nil
}

// stackOf names a sample's frames, inlined ones too, the leaf first. Those without symbols go by their program.
func stackOf(sample *pprof.Sample) (stack []string) {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				stack = append(stack, cmp.Or(line.Function.Name, line.Function.SystemName))
			}
		}
		if len(location.Line) == 0 && location.Mapping != nil {
			stack = append(stack, "["+path.Base(location.Mapping.File)+"]")
		}
	}
	return stack
}
