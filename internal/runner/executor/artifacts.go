package executor

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
)

// The limits on one attempt's artifacts. A file past them is named in a warning.
const (
	MaxArtifactBytes  = 32 << 20
	MaxArtifactsBytes = 256 << 20
	MaxArtifacts      = 1000
)

// artifacts is the files to keep, and how much of the limits they have used.
type artifacts struct {
	files *fileSet
	count int
	bytes int64
}

// sendArtifacts reports the artifacts that were written since it was last called.
func (a *execution) sendArtifacts(ctx context.Context) error {
	if a.artifacts.files == nil {
		return nil
	}
	names, now, outside := a.artifacts.files.written()
	a.artifacts.files.known = now
	a.warnOfLinks(outside)
	for _, name := range names {
		content, err := a.artifacts.take(name, now[name].size)
		if err != nil {
			a.warn("artifact %s was not kept: %v", name, err)
			continue
		}
		if err := a.progress.reporter.Artifact(ctx, a.clean(name), a.secrets.maskBytes(content)); err != nil {
			return fmt.Errorf("report an artifact: %w", err)
		}
	}
	return nil
}

func (s *artifacts) take(name string, size int64) ([]byte, error) {
	switch {
	case size > MaxArtifactBytes:
		return nil, fmt.Errorf("it has %s, and the limit is %s", humanize.IBytes(uint64(size)), humanize.IBytes(MaxArtifactBytes))
	case s.count == MaxArtifacts || s.bytes+size > MaxArtifactsBytes:
		return nil, fmt.Errorf("an attempt keeps %d files and %s at most", MaxArtifacts, humanize.IBytes(MaxArtifactsBytes))
	}
	f, err := openRegular(s.files.root.OpenFile, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content := make([]byte, size)
	if _, err := io.ReadFull(f, content); err != nil {
		return nil, err
	}
	s.count++
	s.bytes += size
	return content, nil
}

func (a *execution) warnOfLinks(names []string) {
	for _, name := range names {
		a.warn("%s was not read: it is a link that leads out of the checkout, or by an absolute path; copy the file instead", name)
	}
}

// clean masks text, and makes it fit for JSON and for a database.
func (a *execution) clean(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(a.secrets.mask(text), "\x00", "\ufffd"), "\ufffd")
}
