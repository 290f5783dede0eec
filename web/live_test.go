package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bisectd/internal/service"
)

// counted is a page that says what it is told to, and counts its renderings.
type counted struct {
	renderings atomic.Int64
	says       atomic.Value
}

func (c *counted) page() page {
	return page{template: "problem", topics: watching(), load: func(*http.Request) (any, error) {
		c.renderings.Add(1)
		text, _ := c.says.Load().(string)
		if text == "fail" {
			panic("it failed")
		}
		return problem{Message: text}, nil
	}}
}

func newFeeds(ctx context.Context) *feeds {
	silent := func(...service.Topic) (<-chan struct{}, func()) { return nil, func() {} }
	return &feeds{life: ctx, follow: silent, byKey: map[feedKey]*feed{}}
}

func TestOpenPagesShareEachRendering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c counted
		fs := newFeeds(t.Context())
		ask := func(known string, patience time.Duration) (*edition, bool) {
			return fs.of(httptest.NewRequest(http.MethodGet, "/", nil), c.page()).await(t.Context(), known, patience)
		}
		first, _ := ask("", 0)
		if _, changed := ask(first.version, 0); changed {
			t.Error("a reader who is up to date is sent the page again")
		}
		var readers sync.WaitGroup
		for range 200 {
			readers.Go(func() {
				if next, changed := ask(first.version, longestWait); !changed || next.version == first.version {
					t.Error("a reader missed the change")
				}
			})
		}
		synctest.Wait()
		c.says.Store("news")
		readers.Wait()
		if n := c.renderings.Load(); n != 2 {
			t.Errorf("two versions took %d renderings", n)
		}

		time.Sleep(unreadFor + 2*lookEvery)
		synctest.Wait()
		before := c.renderings.Load()
		time.Sleep(time.Hour)
		if len(fs.byKey) > 0 || c.renderings.Load() != before {
			t.Error("a page that nobody has open is still rendered")
		}
	})
}

func TestAPageThatWasJustOpenedIsNotSentAnOlderRendering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c counted
		fs, r := newFeeds(t.Context()), httptest.NewRequest(http.MethodGet, "/", nil)
		f := fs.of(r, c.page())
		f.await(t.Context(), "", 0)
		earlier := time.Now()
		time.Sleep(time.Second)
		c.says.Store("news")
		_, opened, err := fs.renderAnew(r, c.page())
		check(t, err)
		if _, changed := f.await(t.Context(), versionOf(opened), 0); changed {
			t.Error("the page goes back to the feed's last rendering")
		}
		f.publish(earlier, []byte("slow to render"), nil)
		if _, changed := f.await(t.Context(), versionOf(opened), 0); changed {
			t.Error("the page goes back to a rendering that began before it")
		}
	})
}

func TestFeedTellsOfAnErrorAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c counted
		life, stop := context.WithCancel(t.Context())
		c.says.Store("fail")
		f := newFeeds(life).of(httptest.NewRequest(http.MethodGet, "/", nil), c.page())
		if e, _ := f.await(t.Context(), "", longestWait); e.err == nil {
			t.Error("the error is hidden")
		}
		c.says.Store("mended")
		time.Sleep(2 * time.Second)
		mended, _ := f.await(t.Context(), "", longestWait)
		if mended.err != nil {
			t.Errorf("the feed still says %v", mended.err)
		}
		stop()
		if e, _ := f.await(t.Context(), mended.version, longestWait); !errors.Is(e.err, errStopping) {
			t.Errorf("a stopping server answers %v", e.err)
		}
	})
}
