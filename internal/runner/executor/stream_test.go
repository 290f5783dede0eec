package executor

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bisectd/internal/runner/attempt"
)

func TestMaskingDoesNotDependOnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,5}`), 0, 3).Draw(t, "secrets")
		writes := rapid.SliceOf(rapid.StringMatching(`[abc]{0,6}`)).Draw(t, "writes")
		m := masker{secrets: newSecrets(values)}
		var got []byte
		for _, text := range writes {
			got = append(got, m.next([]byte(text))...)
		}
		got = append(got, m.rest()...)

		whole := strings.Join(writes, "")
		visible := []byte(whole)
		for _, value := range values {
			for i := range whole {
				if strings.HasPrefix(whole[i:], value) {
					copy(visible[i:], strings.Repeat("*", len(value)))
				}
			}
		}
		unstarred := func(text []byte) string { return strings.ReplaceAll(string(text), "*", "") }
		if string(got) != m.secrets.mask(whole) || unstarred(got) != unstarred(visible) {
			t.Fatalf("got %q; at once %q, and by definition %q", got, m.secrets.mask(whole), visible)
		}
	})
}

func TestPatternsAreFoundAcrossWindows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Repeat("x", rapid.SampledFrom([]int{70, 5000, 3 * window}).Draw(t, "line")) + "\n"
		filler := strings.Repeat(line, 3*window/len(line)+1)
		size := rapid.IntRange(1000, 32<<10).Draw(t, "write")
		at := (window+size-1)/size*size - rapid.IntRange(0, 30).Draw(t, "before the window's end")
		patterns, err := compilePatterns([]string{`panic\ngoroutine`, `panics`})
		if err != nil {
			t.Fatal(err)
		}
		m := matcher{patterns: patterns}
		for text := bytes.NewBufferString(filler[:at] + "panic\r\ngoroutine" + filler[:window]); text.Len() > 0; {
			if m.write(text.Next(size)); len(m.text) > window {
				t.Fatalf("it holds %d bytes", len(m.text))
			}
		}
		m.flush(nil)
		if !patterns[0].found.Load() || patterns[1].found.Load() {
			t.Fatalf("found %v and %v", patterns[0].found.Load(), patterns[1].found.Load())
		}
	})
}

func TestLogIsBoundedWhenStreamsAlternate(t *testing.T) {
	var l log
	for range LogHead / 4 {
		l.write(attempt.Command, attempt.Stdout, []byte("o"))
		l.write(attempt.Command, attempt.Stderr, []byte("e"))
	}
	l.release()
	if n := len(l.pending()); n > (LogHead+LogTail)/chunkCost {
		t.Errorf("%d chunks", n)
	}
}

func TestChunksDoNotChangeOnceHandedOut(t *testing.T) {
	var l log
	l.write(attempt.Command, attempt.Stdout, []byte("a"))
	l.pending()
	l.write(attempt.Command, attempt.Stdout, []byte("b"))
	again := l.pending()
	l.write(attempt.Command, attempt.Stdout, []byte("c"))
	l.sent()
	if rest := l.pending(); len(again) != 2 || string(again[0].Text) != "a" || len(rest) != 1 || rest[0].Seq != 2 {
		t.Errorf("handed out %v and then %v", again, rest)
	}
}

func TestBacklogIsBoundedAndLosesNothing(t *testing.T) {
	var got, want bytes.Buffer
	b := backlog{to: &got}
	for i := 0; want.Len() < maxBacklog+1<<20; i++ {
		text := bytes.Repeat([]byte{byte(i)}, i*997%40_000)
		want.Write(text)
		if _, _ = b.Write(text); want.Len()-got.Len() > maxBacklog || want.Len() <= maxBacklog && got.Len() > 0 {
			t.Fatalf("of %d bytes, it passed on %d", want.Len(), got.Len())
		}
	}
	if b.flush(); !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Error("the text changed")
	}
}

func TestFullDisk(t *testing.T) {
	for _, c := range []struct {
		space            diskSpace
		complained, full bool
	}{
		{diskSpace{bytes: 0}, false, true},
		{diskSpace{bytes: 1 << 40, noInodes: true}, false, true},
		{diskSpace{bytes: 100 << 20}, false, false},
		{diskSpace{bytes: 100 << 20}, true, true},
		{diskSpace{bytes: 1 << 40}, true, false},
	} {
		if c.space.full(c.complained) != c.full {
			t.Errorf("%+v", c)
		}
	}
}
