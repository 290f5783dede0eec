package web

import (
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// faintText lists the page's text whose contrast with what lies behind it is under 4.5 to 1, as WCAG measures it.
const faintText = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (colours) => {
		for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	return [...document.querySelectorAll("body *")].flatMap((e) => {
		if (!(e instanceof HTMLElement) || !e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) return [];
		const behind = [];
		for (let layer = e; layer; layer = layer.parentElement) behind.unshift(getComputedStyle(layer).backgroundColor);
		const ratio = luminance([...behind, getComputedStyle(e).color]) / luminance(behind), contrast = Math.max(ratio, 1 / ratio);
		return contrast < 4.5 ? [e.className + " " + e.textContent.slice(0, 30) + ": " + contrast.toFixed(2)] : [];
	});
})()`

// legible fails if the page, as it is now, has faint text in either theme, or is too wide for a phone.
func (b *tab) legible() {
	b.t.Helper()
	for _, theme := range []string{"dark", "light"} {
		b.prefer(theme)
		if faint := evaluate[[]string](b, "%s", faintText); len(faint) > 0 {
			b.t.Errorf("%s has faint text in the %s theme: %q", evaluate[string](b, "location.pathname"), theme, faint)
		}
	}
	b.do(chromedp.EmulateViewport(360, 740))
	b.waitFor(`innerWidth === 360 && document.documentElement.scrollWidth <= 360`)
	b.do(chromedp.EmulateViewport(1280, 1000))
}

func (b *tab) prefer(theme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: theme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	check(b.t, err)
}

// press works a control by the keyboard alone.
func (b *tab) press(selector string) {
	b.t.Helper()
	b.box(selector)
	b.do(evaluated(`document.querySelector(%q).focus()`, selector), chromedp.KeyEvent("\r"))
}

// focused waits until the focus is on an element that fits a selector.
func (b *tab) focused(selector string) {
	b.t.Helper()
	b.waitFor(`document.activeElement.matches(%q)`, selector)
}

// holds fails unless a field has a value.
func (b *tab) holds(selector, want string) {
	b.t.Helper()
	b.waitFor(`document.readyState === "complete" && document.querySelector(%q)`, selector)
	if got := b.value(selector); got != want {
		b.t.Errorf("%s holds %q, want %q", selector, got, want)
	}
}
