package executor

import (
	"io"
	"slices"
)

// maxBacklog is how much of a stream is held until the command has ended.
const maxBacklog = 16 << 20

// backlog puts off the reading of results, which would otherwise hold up the
// command and count in its duration. Past its size, it passes the oldest text on.
type backlog struct {
	to     io.Writer
	pieces [][]byte
	size   int
}

func (b *backlog) Write(text []byte) (int, error) {
	const pieceSize = 32 << 10
	if n := len(b.pieces); n > 0 && len(b.pieces[n-1])+len(text) <= pieceSize {
		b.pieces[n-1] = append(b.pieces[n-1], text...)
	} else {
		b.pieces = append(b.pieces, slices.Clone(text))
	}
	for b.size += len(text); b.size > maxBacklog; {
		b.passOn()
	}
	return len(text), nil
}

func (b *backlog) flush() {
	for len(b.pieces) > 0 {
		b.passOn()
	}
}

func (b *backlog) passOn() {
	_, _ = b.to.Write(b.pieces[0]) // readers are in memory, and report their own limits
	b.size -= len(b.pieces[0])
	b.pieces[0], b.pieces = nil, b.pieces[1:]
}
