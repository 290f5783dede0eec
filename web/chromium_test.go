package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// patience is long, since it matters only when a test fails.
const patience = 2 * time.Minute

// tab is a page in real Chromium. Its test fails on any error in its console.
type tab struct {
	t    testing.TB
	ctx  context.Context
	base string

	sync.Mutex
	expected []*regexp.Regexp
}

func findBrowser() string {
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// browser is the Chromium that all tests share. Each has its own server, and so its own cookie.
var browser struct {
	sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func startBrowser(path string) {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1280, 1000),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(patience),
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-dev-shm-usage", "disable-extensions", "force-prefers-reduced-motion",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	// These draw parts of a window that no test sees, or replace its processes, for a third of the browser's work.
	options = append(options, chromedp.Flag("disable-features",
		"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess,RenderDocument"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	browser.ctx, browser.stop, browser.err = ctx, func() { cancel(); release() }, chromedp.Do(ctx)
}

// chromium opens a tab for the server at base, in the one window that tests use in turn.
func chromium(t testing.TB, base string) *tab {
	t.Helper()
	return openTab(t, base, false)
}

// openTab may give the tab a new window, which is dear, and visible whatever other windows there are.
func openTab(t testing.TB, base string, newWindow bool) *tab {
	t.Helper()
	path := findBrowser()
	if path == "" {
		if os.Getenv("CI") == "true" {
			t.Fatal("CI must run the browser tests, and chromium is not on PATH")
		}
		t.Skip("chromium is not on PATH")
	}
	browser.Do(func() { startBrowser(path) })
	check(t, browser.err)
	ctx, cancel := chromedp.NewContext(browser.ctx, chromedp.WithNewWindow(newWindow))
	b := &tab{t: t, ctx: ctx, base: base}
	check(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if (message.Type == chromedp.ConsoleError || message.IsException()) && !b.expects(message.Text) {
				t.Errorf("the console says: %s (%s:%d)", message.Text, message.URL, message.Line+1)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		reading.Wait()
	})
	return b
}

// allow lets the console tell of a request that the test makes fail on purpose.
func (b *tab) allow(pattern string) {
	b.Lock()
	defer b.Unlock()
	b.expected = append(b.expected, regexp.MustCompile("^Failed to load resource: .*"+pattern))
}

func (b *tab) expects(text string) bool {
	b.Lock()
	defer b.Unlock()
	return slices.ContainsFunc(b.expected, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + path))
}

// signIn follows a link that signs in and leads to a path.
func (b *tab) signIn(token, path string) {
	b.t.Helper()
	b.do(evaluated("location.href = %q", b.base+SignInPath(path)+"#token="+token))
	b.waitFor(`location.pathname + location.search === %q && document.readyState === "complete"`, path)
}

func evaluated(script string, args ...any) chromedp.Action[chromedp.Void] {
	return chromedp.Evaluate[chromedp.Void](fmt.Sprintf(script, args...))
}

func evaluate[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
	check(b.t, err)
	return value
}

// waitFor waits until a script is true.
func (b *tab) waitFor(script string, args ...any) {
	b.t.Helper()
	await[bool](b, "Boolean("+fmt.Sprintf(script, args...)+")")
}

// await returns a script's first value that is not zero. One that fails, as while a page loads, is tried again.
func await[T comparable](b *tab, script string) T {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
		if value != *new(T) {
			return value
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s (%v) on this page:\n%s", script, err, b.text("body"))
		}
	}
}

// see waits until an element that fits a selector shows a text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.waitFor(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))`, selector, text)
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `document.querySelector(%q).textContent`, selector)
}

func (b *tab) value(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `document.querySelector(%q).value`, selector)
}

type box struct{ X, Y, Width, Height float64 }

// box waits until the page has loaded and shows an element, and returns where that is.
func (b *tab) box(selector string) box {
	b.t.Helper()
	// One script looks and measures, since the page may change between two.
	return await[box](b, fmt.Sprintf(`{
		const e = document.querySelector(%q);
		const shown = document.readyState === "complete" && document.fonts.status === "loaded" && e.checkVisibility();
		shown ? (e.scrollIntoView({block: "center"}), e.getBoundingClientRect().toJSON()) : {};
	}`, selector))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	at := b.box(selector)
	b.do(chromedp.MouseClickXY(at.X+at.Width/2, at.Y+at.Height/2))
}

// drag drags across an element, between two shares of its width.
func (b *tab) drag(selector string, from, to float64) {
	b.t.Helper()
	at := b.box(selector)
	held := func(p *input.DispatchMouseEventParams) { p.Button, p.Buttons = input.MouseButtonLeft, 1 }
	event := func(kind input.DispatchMouseEventType, share float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, at.X+at.Width*share, at.Y+at.Height/2, held)
	}
	b.do(event(input.DispatchMouseEventTypeMousePressed, from), event(input.DispatchMouseEventTypeMouseMoved, (from+to)/2),
		event(input.DispatchMouseEventTypeMouseMoved, to), event(input.DispatchMouseEventTypeMouseReleased, to))
}

// fill types over what a field holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.do(evaluated(`document.querySelector(%q).select()`, selector), chromedp.KeyEvent(text))
}

// fits fails for each page that scrolls sideways.
func (b *tab) fits(paths ...string) {
	b.t.Helper()
	for _, path := range paths {
		b.open(path)
		b.fitsNow()
	}
}

func (b *tab) fitsNow() {
	b.t.Helper()
	if beyond := evaluate[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); beyond > 0 {
		b.t.Errorf("%s is %d pixels too wide for a window of %d", evaluate[string](b, `location.pathname`), beyond, evaluate[int](b, `innerWidth`))
	}
}
