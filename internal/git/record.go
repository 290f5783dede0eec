package git

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The files in a checkout's .git by which bisectd knows it, whatever a run's git does there.
const (
	// indexFile is the index as bisectd left it. The checkout's own is a link to it.
	indexFile = "bisectd-index"
	// recordFile exists only while that index tells what the checkout was given.
	recordFile = "bisectd-record"
)

// record is what a checkout was given.
type record struct {
	Head string `json:"head"`
	Tree string `json:"tree"`
	// Form is a digest of what decides, beside the tree, which files are written and with what bytes.
	Form string `json:"form"`
}

// renewGitFolder drops what runs have put into .git, such as tags and settings.
func (c checkout) renewGitFolder() error {
	entries, err := os.ReadDir(c.gitPath(""))
	for _, entry := range entries {
		if name := entry.Name(); name != indexFile && name != listingFile {
			err = errors.Join(err, removeAll(c.gitPath(name)))
		}
	}
	return errors.Join(err, c.writeGitFolder())
}

func (c checkout) form(ctx context.Context) string {
	content, _ := c.setup(ctx).contentConfig() // furnish reports a failure.
	attributes, _ := os.ReadFile(filepath.Join(c.dir, "info", "attributes"))
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", c.dir, c.source.Sparse, content, attributes)))
}

// seal records that the checkout holds its tree.
func (c checkout) seal(ctx context.Context) error {
	if err := c.shareIndex(); err != nil {
		return err
	}
	return c.putJSON(recordFile, record{c.head, c.tree, c.form(ctx)})
}

// shareIndex gives the checkout's own git the index as bisectd left it.
func (c checkout) shareIndex() error {
	own, shared := c.gitPath(indexFile), c.gitPath("index")
	if err := errors.Join(os.RemoveAll(shared), os.RemoveAll(shared+".lock")); err != nil || os.Link(own, shared) == nil {
		return err
	}
	return copyObject(own, shared)
}

func (c checkout) readRecord() (r record, err error) {
	if !isFolder(c.path) || !isFolder(c.gitPath("")) || !isPresent(c.gitPath(indexFile)) {
		return r, fmt.Errorf("%s is no checkout: %w", c.path, fs.ErrNotExist)
	}
	if err = c.getJSON(recordFile, &r); err == nil && (!fullHash.MatchString(r.Head) || !fullHash.MatchString(r.Tree)) {
		err = fmt.Errorf("the record of the checkout %s is damaged", c.path)
	}
	return r, err
}

func (c checkout) getJSON(name string, into any) error {
	text, err := os.ReadFile(c.gitPath(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// putJSON need not be atomic: a file that was cut short does not parse. It follows no link that a run has left.
func (c checkout) putJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err = errors.Join(err, os.RemoveAll(c.gitPath(name))); err != nil {
		return err
	}
	return os.WriteFile(c.gitPath(name), text, 0o644)
}

// CountFiles returns how many files a checkout tracks, or 0 for a folder that is none.
func CountFiles(dir string) int {
	var header struct{ Signature, Version, Entries uint32 }
	if index, err := os.Open(checkout{path: dir}.gitPath(indexFile)); err == nil {
		_ = binary.Read(index, binary.BigEndian, &header) // It then stays 0.
		_ = index.Close()
	}
	return int(header.Entries)
}
