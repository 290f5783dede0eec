package web

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/service"
)

const (
	// calmFor is the least time between two renderings of a page, so that a
	// burst of changes costs one.
	calmFor = 300 * time.Millisecond
	// calmEach adds to that for each reader, which bounds how many answers a page sends in a second.
	calmEach = 2 * time.Millisecond
	// A page that is slow to render rests restFactor times as long, up to longestCalm, which leaves the bisections their time.
	restFactor  = 3
	longestCalm = 2 * time.Second
	// lookEvery bounds how long a change that no signal announces stays unseen.
	lookEvery = 10 * time.Second
	// longestWait is how long a request for a change is held, within proxies' patience.
	longestWait = 25 * time.Second
	// unreadFor is how long a feed outlasts its last request.
	unreadFor = longestWait + 5*time.Second
)

// page is an address whose content is kept current.
type page struct {
	template string
	// load may depend on the request's address and its reader's role, and on
	// nothing else, since all who agree in those share one rendering.
	load func(*http.Request) (any, error)
	// topics are those whose signals may change what was loaded.
	topics func(*http.Request) []service.Topic
}

func (p page) render(r *http.Request) (data any, content []byte, err error) {
	if data, err = p.load(r); err != nil {
		return nil, nil, err
	}
	content, err = execute(p.template, "content", data)
	return data, content, err
}

// renderApart renders outside any request, where a panic would end the server with its bisections.
func (p page) renderApart(r *http.Request) (content []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("rendering panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	_, content, err = p.render(r)
	return content, err
}

func watching(topics ...service.Topic) func(*http.Request) []service.Topic {
	return func(*http.Request) []service.Topic { return topics }
}

// show answers a browser with the whole page, and the page's script with its content.
func (s *site) show(p page) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if fromScript(r) {
			return s.update(w, r, p)
		}
		data, content, err := s.feeds.renderAnew(r, p)
		if err != nil {
			return err
		}
		return framed(w, r, http.StatusOK, p.template, frame{Page: data, Content: template.HTML(content), Version: versionOf(content)})
	}
}

// update sends a page's content if it is not the version that the reader has.
// With "Prefer: wait" it first waits for that to be so.
func (s *site) update(w http.ResponseWriter, r *http.Request, p page) error {
	f := s.feeds.of(r, p)
	patience := time.Duration(0)
	if r.Header.Get("Prefer") == "wait" {
		patience = longestWait
	}
	e, changed := f.await(r.Context(), r.Header.Get("If-None-Match"), patience)
	if !changed {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	// The session may have ended during the wait.
	if _, err := s.identify(r); err != nil || e.err != nil {
		return cmp.Or(err, e.err)
	}
	w.Header().Set("ETag", e.version)
	w.Header().Set("X-Assets", assetVersion())
	e.body.write(w, r, http.StatusOK)
	return nil
}

// feeds holds a feed for each page that somebody has open.
type feeds struct {
	life   context.Context
	follow func(...service.Topic) (changes <-chan struct{}, stop func())

	sync.Mutex
	byKey map[feedKey]*feed
}

type feedKey struct {
	address string
	role    api.Role
}

func feedKeyOf(r *http.Request) feedKey { return feedKey{r.URL.RequestURI(), readerOf(r).Role} }

// feed renders one page whenever it may have changed, for all who have it open.
type feed struct {
	life context.Context
	// asked is guarded by the lock of feeds.
	asked time.Time
	// readers counts those who are waiting now.
	readers atomic.Int64

	sync.Mutex
	latest *edition
	// asOf is when the newest rendering began.
	asOf time.Time
}

// edition is one rendering. Before the first, a feed has one without a version or an error.
type edition struct {
	version string
	body    body
	err     error
	// replaced is closed when there is a newer one.
	replaced chan struct{}
}

// renderAnew renders a page for a browser that opens it. The page's feed takes that
// rendering too, or the browser's first update could be an older one.
func (fs *feeds) renderAnew(r *http.Request, p page) (data any, content []byte, err error) {
	began := time.Now()
	if data, content, err = p.render(r); err != nil {
		return nil, nil, err
	}
	fs.Lock()
	f := fs.byKey[feedKeyOf(r)]
	fs.Unlock()
	if f != nil {
		f.publish(began, content, nil)
	}
	return data, content, nil
}

func (fs *feeds) of(r *http.Request, p page) *feed {
	key := feedKeyOf(r)
	fs.Lock()
	defer fs.Unlock()
	f := fs.byKey[key]
	if f == nil {
		f = &feed{life: fs.life, latest: &edition{replaced: make(chan struct{})}}
		fs.byKey[key] = f
		go fs.keepCurrent(key, f, withReader(r.Clone(fs.life), api.Caller{Role: key.role}), p)
	}
	f.asked = time.Now()
	return f
}

func (fs *feeds) keepCurrent(key feedKey, f *feed, r *http.Request, p page) {
	changes, unwatch := fs.follow(p.topics(r)...)
	defer unwatch()
	for fs.life.Err() == nil && !fs.dropUnread(key) {
		began := time.Now()
		content, err := p.renderApart(r)
		readers := f.readers.Load()
		f.publish(began, content, err)
		calm := time.After(min(max(calmFor+time.Duration(readers)*calmEach, restFactor*time.Since(began)), longestCalm))
		if err != nil {
			time.Sleep(time.Second)
			continue
		}
		select {
		case <-fs.life.Done():
		case <-changes:
			<-calm
		case <-time.After(lookEvery):
		}
	}
}

func (fs *feeds) dropUnread(key feedKey) bool {
	fs.Lock()
	defer fs.Unlock()
	unread := time.Since(fs.byKey[key].asked) > unreadFor
	if unread {
		delete(fs.byKey, key)
	}
	return unread
}

// publish makes a rendering the latest edition, unless one that began later has overtaken it.
func (f *feed) publish(began time.Time, content []byte, err error) {
	next := &edition{err: err, replaced: make(chan struct{})}
	if err == nil {
		next.version, next.body = versionOf(content), newBody(htmlType, content)
	}
	f.Lock()
	defer f.Unlock()
	if began.Before(f.asOf) {
		return
	}
	f.asOf = began
	if err != nil || next.version != f.latest.version {
		close(f.latest.replaced)
		f.latest = next
	}
}

// await returns the first edition that is not the known one, unless patience runs out.
func (f *feed) await(ctx context.Context, known string, patience time.Duration) (*edition, bool) {
	f.readers.Add(1)
	defer f.readers.Add(-1)
	timeout := time.After(patience)
	for {
		f.Lock()
		e := f.latest
		f.Unlock()
		if e.err != nil || e.version != "" && e.version != known {
			return e, true
		}
		expired := timeout
		if e.version == "" {
			expired = nil // Even one who does not wait needs the first rendering.
		}
		select {
		case <-e.replaced:
		case <-expired:
			return e, false
		case <-ctx.Done():
			return e, false
		case <-f.life.Done():
			return &edition{err: errStopping}, true
		}
	}
}
