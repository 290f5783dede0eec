package web

import (
	"bytes"
	"cmp"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"bisectd/cmd/bisectd/demo"
	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

var screenshot = flag.Bool("screenshot", false, "replace the README's picture of the bisection page")

// TestBrowserDemo looks at the demo's bisection on a desktop and on a phone. With
// -screenshot it also takes the README's picture.
func TestBrowserDemo(t *testing.T) {
	s := start(t, servertest.Options{})
	replay, err := demo.Kubernetes(t.Context(), t.TempDir())
	check(t, err)
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/kubernetes-5000-nodes", replay.Steps[0].Job.Overrides())
	id, page := submitted(s, "kubernetes-5000-nodes", demo.Good, demo.Bad)
	s.Ended(id)
	b := chromium(t, s.URL)
	b.signIn(servertest.Call[api.Token](s, http.MethodPost, "/tokens", api.NewToken{Name: "demo", Role: string(api.Operate)}).Secret, page)

	b.do(chromedp.EmulateViewport(1240, 880, chromedp.EmulateScale(1.5)))
	b.see(".plot", "reverted")
	b.waitFor(`document.querySelector(".plot").clientWidth > 1100 && document.fonts.status === "loaded"`)
	if *screenshot {
		b.see(".plot", "Close-up")
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		check(t, err)
		check(t, os.WriteFile("../docs/images/bisection.png", paletted(t, picture), 0o644))
	}

	b.do(chromedp.EmulateViewport(360, 740))
	b.fits(page, page+"?tab=runs", page+"?tab=settings", "/", "/bisections", "/runs/1", "/runs/1/versus/2", "/new", "/jobs", "/jobs/kubernetes-5000-nodes", "/regressions", "/pools")
}

// paletted keeps a picture's 256 most common colours, which makes its file far smaller.
func paletted(t testing.TB, picture []byte) []byte {
	full, err := png.Decode(bytes.NewReader(picture))
	check(t, err)
	bounds, counts := full.Bounds(), map[color.Color]int{}
	for i := range bounds.Dx() * bounds.Dy() {
		counts[full.At(i%bounds.Dx(), i/bounds.Dx())]++
	}
	common := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return cmp.Compare(counts[b], counts[a]) })
	small := image.NewPaletted(bounds, common[:min(len(common), 256)])
	draw.Draw(small, bounds, full, bounds.Min, draw.Src)
	var file bytes.Buffer
	check(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, small))
	return file.Bytes()
}
