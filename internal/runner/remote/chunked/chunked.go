// Package chunked writes a gzip file as chunks that are compressed apart, and
// that end where their content says. Two files that differ little then have most
// chunks in common, and whoever has one needs only the rest of the other.
package chunked

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math/rand/v2"
	"slices"
)

const (
	// A chunk ends after least bytes and, on average, 1<<endBits more.
	least, endBits, most = 16 << 10, 15, 1 << 20
	// perFetch is how many chunks are asked for at once.
	perFetch = 2048
)

// ErrDamaged is a chunk that is not what its index says.
var ErrDamaged = errors.New("a part of the download has another SHA-256 than it should; a proxy may have changed it")

// gear gives each byte its share of the rolling hash. Unlike a Rabin fingerprint, that ends no chunk at the zeros which pad a tar file.
var gear = func() (table [256]uint64) {
	random := rand.NewPCG(1, 2)
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
}()

// Index lists a file's chunks in order.
type Index struct {
	// Digest is the SHA-256 of the whole file, in hexadecimal.
	Digest string  `json:"digest"`
	Chunks []Chunk `json:"chunks"`
}

// Chunk is one member of the gzip file.
type Chunk struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
}

func idOf(compressed []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(compressed)) }

// Size is that of the file.
func (x Index) Size() (size int64) {
	for _, chunk := range x.Chunks {
		size += chunk.Size
	}
	return size
}

// Valid says that no chunk has a size which Write cannot give.
func (x Index) Valid() bool {
	return !slices.ContainsFunc(x.Chunks, func(c Chunk) bool { return c.Size <= 0 || c.Size > 2*most })
}

// Write compresses what fill writes.
func Write(to io.Writer, fill func(io.Writer) error) (Index, error) {
	w := &writer{to: to, sum: sha256.New()}
	w.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	err := fill(w)
	if err == nil {
		err = w.end()
	}
	w.index.Digest = hex.EncodeToString(w.sum.Sum(nil))
	return w.index, err
}

type writer struct {
	to         io.Writer
	sum        hash.Hash
	zip        *gzip.Writer
	plain      []byte
	compressed bytes.Buffer
	rolling    uint64
	index      Index
}

func (w *writer) Write(p []byte) (int, error) {
	for i, b := range p {
		w.plain, w.rolling = append(w.plain, b), w.rolling<<1+gear[b]
		if len(w.plain) >= least && w.rolling>>(64-endBits) == 0 || len(w.plain) == most {
			if err := w.end(); err != nil {
				return i, err
			}
		}
	}
	return len(p), nil
}

func (w *writer) end() error {
	w.compressed.Reset()
	w.zip.Reset(&w.compressed)
	_, _ = w.zip.Write(w.plain) // A buffer takes all.
	_ = w.zip.Close()
	chunk := w.compressed.Bytes()
	w.plain, w.index.Chunks = w.plain[:0], append(w.index.Chunks, Chunk{idOf(chunk), int64(len(chunk))})
	_, err := io.MultiWriter(w.to, w.sum).Write(chunk)
	return err
}

// Sections returns where each chunk lies in the file, by its ID.
func (x Index) Sections(file io.ReaderAt) map[string]*io.SectionReader {
	sections, offset := map[string]*io.SectionReader{}, int64(0)
	for _, chunk := range x.Chunks {
		sections[chunk.ID], offset = io.NewSectionReader(file, offset, chunk.Size), offset+chunk.Size
	}
	return sections
}

// Fetcher hands read those chunks, one after the other. It may call read again after an error.
type Fetcher func(ids []string, read func(io.Reader) error) error

// Assemble writes the file of an index, from the sound chunks that are at hand and from those that it fetches.
func (x Index) Assemble(to io.WriterAt, atHand map[string]*io.SectionReader, fetch Fetcher) error {
	if !x.Valid() {
		return ErrDamaged
	}
	place := func(chunk Chunk, from io.Reader, offset int64) error {
		content := make([]byte, chunk.Size)
		if _, err := io.ReadFull(from, content); err != nil {
			return err
		}
		if idOf(content) != chunk.ID {
			return ErrDamaged
		}
		_, err := to.WriteAt(content, offset)
		return err
	}
	var lacked []int
	offsets := make([]int64, len(x.Chunks)+1)
	for i, chunk := range x.Chunks {
		offsets[i+1] = offsets[i] + chunk.Size
		if old := atHand[chunk.ID]; old == nil || place(chunk, io.NewSectionReader(old, 0, old.Size()), offsets[i]) != nil {
			lacked = append(lacked, i)
		}
	}
	for batch := range slices.Chunk(lacked, perFetch) {
		var ids []string
		for _, i := range batch {
			ids = append(ids, x.Chunks[i].ID)
		}
		err := fetch(ids, func(from io.Reader) (err error) {
			for n := 0; n < len(batch) && err == nil; n++ {
				err = place(x.Chunks[batch[n]], from, offsets[batch[n]])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
