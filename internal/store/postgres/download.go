package postgres

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// mirrorVariable names a base URL that stands in for the publisher's.
const mirrorVariable = "BISECTD_POSTGRES_MIRROR"

const (
	answerTimeout   = 15 * time.Second
	downloadTimeout = 30 * time.Minute
)

const oldestPinned = 15

// pinned holds the releases whose checksums are known, by major version.
var pinned = map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}

// pinnedFor returns the release of a major version, or the newest for 0.
func pinnedFor(major int) (embedded.PostgresVersion, bool) {
	if major == 0 {
		return embedded.V18, true
	}
	release, ok := pinned[major]
	return release, ok
}

// rootCache is outside root's home, which the server's account cannot enter.
var rootCache = "/var/cache"

func cacheDir() (string, error) {
	if os.Geteuid() == 0 {
		return filepath.Join(rootCache, "bisectd-postgres"), nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "bisectd-postgres"), err
}

// downloaded returns the folders of programs in the cache. A release appears
// there only once it is whole.
func downloaded() []string {
	cache, err := cacheDir()
	if err != nil {
		return nil
	}
	dirs, _ := fs.Glob(os.DirFS(cache), "postgresql-*/postgresql-*/bin")
	for i, dir := range dirs {
		dirs[i] = filepath.Join(cache, dir)
	}
	return dirs
}

// download fetches a pinned release, and checks that its programs run.
func download(ctx context.Context, as account, major int, progress io.Writer, programs ...string) (Binaries, error) {
	release, _ := pinnedFor(major)
	cache, err := cacheDir()
	if err != nil {
		return Binaries{}, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: answerTimeout, DisableKeepAlives: true}
	provider := embedded.DownloadProvider{
		CacheDir: cache,
		BaseURL:  os.Getenv(mirrorVariable),
		Client:   &http.Client{Transport: announcer{transport, progress, release}, Timeout: downloadTimeout},
	}
	got, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: release, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return Binaries{}, err
	}
	if err := got.Release(); err != nil {
		return Binaries{}, err
	}
	if as.other != nil {
		if err := publish(cache); err != nil {
			return Binaries{}, err
		}
	}
	return probe(ctx, as, filepath.Join(got.Dir, "bin"), programs...)
}

// publish lets every user read the programs that root has downloaded.
func publish(cache string) error {
	return filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink || filepath.Ext(path) == ".lock" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		readable := info.Mode().Perm() & 0o500
		if mode := info.Mode().Perm() | readable>>3 | readable>>6; mode != info.Mode().Perm() {
			return os.Chmod(path, mode)
		}
		return nil
	})
}

// announcer shows a download: by a bar on a terminal, and else by one line.
type announcer struct {
	next     http.RoundTripper
	progress io.Writer
	release  embedded.PostgresVersion
}

func (a announcer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK || a.progress == nil {
		return response, err
	}
	fmt.Fprintf(a.progress, "Downloading Postgres %s, once\n", a.release)
	if file, ok := a.progress.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar := progressbar.NewOptions64(response.ContentLength, progressbar.OptionSetWriter(file), progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		counted := progressbar.NewReader(response.Body, bar)
		response.Body = &counted
	}
	return response, nil
}
