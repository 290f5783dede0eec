// Package attempttest records what an attempt reports, for tests.
package attempttest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"bisectd/internal/runner/attempt"
)

// Recorder is an attempt.Reporter that keeps everything in memory. Like a real
// one, it keeps a repeated chunk once. Its zero value is ready to use.
type Recorder struct {
	mu        sync.Mutex
	calls     []string
	chunks    map[int]attempt.Chunk
	artifacts map[string]string
	measured  *attempt.Result
	finished  *attempt.Result
}

// Enter records the call as "Enter PHASE".
func (r *Recorder) Enter(_ context.Context, phase attempt.Phase) error {
	return r.record("Enter "+string(phase), nil, func() {})
}

// Log keeps the chunks.
func (r *Recorder) Log(_ context.Context, chunks []attempt.Chunk) error {
	return r.record("Log", chunks, func() {})
}

// Artifact keeps the latest content of each path.
func (r *Recorder) Artifact(_ context.Context, path string, content []byte) error {
	return r.record("Artifact", nil, func() { r.artifacts[path] = string(content) })
}

// Measured keeps the result.
func (r *Recorder) Measured(_ context.Context, result attempt.Result) error {
	return r.record("Measured", nil, func() { r.measured = &result })
}

// Finish keeps the result and the chunks.
func (r *Recorder) Finish(_ context.Context, result attempt.Result, tail []attempt.Chunk) error {
	return r.record("Finish", tail, func() { r.finished = &result })
}

func (r *Recorder) record(call string, chunks []attempt.Chunk, keep func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.chunks, r.artifacts = map[int]attempt.Chunk{}, map[string]string{}
	}
	r.calls = append(r.calls, call)
	for _, chunk := range chunks {
		if _, seen := r.chunks[chunk.Seq]; !seen {
			r.chunks[chunk.Seq] = chunk
		}
	}
	keep()
	return nil
}

// Calls returns the names of the calls so far, in order.
func (r *Recorder) Calls() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Text returns the log of those streams, or of all if none is given.
func (r *Recorder) Text(streams ...attempt.Stream) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var text strings.Builder
	for _, seq := range slices.Sorted(maps.Keys(r.chunks)) {
		if chunk := r.chunks[seq]; len(streams) == 0 || slices.Contains(streams, chunk.Stream) {
			text.Write(chunk.Text)
		}
	}
	return text.String()
}

// Artifacts returns the artifacts' contents by path.
func (r *Recorder) Artifacts() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.artifacts)
}

// Measurement returns what was given to Measured, or nil.
func (r *Recorder) Measurement() *attempt.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.measured
}

// Result returns what was given to Finish, or nil.
func (r *Recorder) Result() *attempt.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.finished
}
