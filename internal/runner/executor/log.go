package executor

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"bisectd/internal/runner/attempt"
)

// The log keeps the first LogHead and the last LogTail bytes of each phase, so
// that a wordy build or teardown cannot crowd out the command.
const (
	LogHead = 512 << 10
	LogTail = 512 << 10
)

const (
	// chunkCost is charged for each change of stream, which bounds the number of chunks.
	chunkCost = 64
	maxChunk  = 64 << 10
)

// log holds the chunks that are yet to be reported. Its size is bounded, so
// adding to it never waits for a Reporter.
type log struct {
	mu     sync.Mutex
	unsent []attempt.Chunk
	sealed int // how many of unsent were handed out, and so must not grow
	seq    int
	phases []*phaseLog
}

// phaseLog is one phase's share of the log.
type phaseLog struct {
	phase    attempt.Phase
	last     attempt.Stream
	head     int
	tail     []attempt.Chunk
	tailSize int
	dropped  uint64
}

// write adds a phase's output, which is already masked.
func (l *log) write(phase attempt.Phase, stream attempt.Stream, text []byte) {
	if len(text) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.share(phase)
	if p.head < LogHead {
		n := min(len(text), LogHead-p.head)
		l.add(phase, stream, text[:n])
		p.head += n
		if p.last != stream {
			p.head += chunkCost
		}
		p.last, text = stream, text[n:]
	}
	p.keep(stream, text)
}

// say adds a line of bisectd's own.
func (l *log) say(phase attempt.Phase, line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(phase, attempt.System, []byte(line+"\n"))
}

// release queues the tails that were kept so far.
func (l *log) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.phases {
		if p.dropped > 0 {
			l.add(p.phase, attempt.System, fmt.Appendf(nil, "\n[%s left out; the log keeps the first %s and the last %s of a phase]\n",
				humanize.IBytes(p.dropped), humanize.IBytes(LogHead), humanize.IBytes(LogTail)))
		}
		for _, c := range p.tail {
			l.add(p.phase, c.Stream, c.Text)
		}
		p.tail, p.tailSize, p.dropped = nil, 0, 0
	}
}

// pending returns the chunks to report. They stay pending until sent is called.
func (l *log) pending() []attempt.Chunk {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sealed = len(l.unsent)
	return slices.Clone(l.unsent)
}

// sent forgets the chunks that pending last returned.
func (l *log) sent() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsent, l.sealed = slices.Delete(l.unsent, 0, l.sealed), 0
}

func (l *log) share(phase attempt.Phase) *phaseLog {
	for _, p := range l.phases {
		if p.phase == phase {
			return p
		}
	}
	l.phases = append(l.phases, &phaseLog{phase: phase})
	return l.phases[len(l.phases)-1]
}

func (l *log) add(phase attempt.Phase, stream attempt.Stream, text []byte) {
	if n := len(l.unsent); n > l.sealed && extend(&l.unsent[n-1], phase, stream, text) {
		return
	}
	l.unsent = append(l.unsent, attempt.Chunk{Seq: l.seq, Phase: phase, Stream: stream, Text: slices.Clone(text)})
	l.seq++
}

// keep adds text to the tail, and drops what no longer fits from its front.
func (p *phaseLog) keep(stream attempt.Stream, text []byte) {
	if len(text) == 0 {
		return
	}
	if n := len(p.tail); n == 0 || !extend(&p.tail[n-1], p.phase, stream, text) {
		p.tail = append(p.tail, attempt.Chunk{Phase: p.phase, Stream: stream, Text: slices.Clone(text)})
		p.tailSize += chunkCost
	}
	p.tailSize += len(text)
	for p.tailSize > LogTail {
		first := &p.tail[0]
		n := min(len(first.Text), p.tailSize-LogTail)
		first.Text = first.Text[n:]
		p.tailSize -= n
		p.dropped += uint64(n)
		if len(first.Text) == 0 {
			*first = attempt.Chunk{}
			p.tail = p.tail[1:]
			p.tailSize -= chunkCost
		}
	}
}

// extend appends text to the chunk if it belongs there and fits.
func extend(c *attempt.Chunk, phase attempt.Phase, stream attempt.Stream, text []byte) bool {
	if c.Phase != phase || c.Stream != stream || len(c.Text)+len(text) > maxChunk {
		return false
	}
	c.Text = append(c.Text, text...)
	return true
}
