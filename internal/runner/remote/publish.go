package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/remote/chunked"
)

// publish hands bisectd the checkout's build, which wrote env to BISECTD_ENV. The attempt goes on whether or not that can be done.
func (s *sharing) publish(ctx context.Context, env []string, wanted func(name string) bool) {
	if !s.owed {
		return
	}
	if err := s.upload(ctx, env, wanted); err != nil && ctx.Err() == nil {
		s.warn("the build is not shared with other runs: %v", err)
		s.release(ctx, false)
	}
	s.owed = false
}

func (s *sharing) upload(ctx context.Context, env []string, wanted func(name string) bool) error {
	if err := s.checkOutside(env); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.scratch, "build")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	request := s.request
	if request.Product, request.Index, err = s.pack(&capped{file, MaxBuild}, env, wanted); err != nil {
		return err
	}
	part := make([]byte, min(uploadPart, request.Index.Size()))
	for offset := int64(0); offset < request.Index.Size(); offset += uploadPart {
		n, err := file.ReadAt(part, offset)
		if err == nil || errors.Is(err, io.EOF) {
			err = s.post(ctx, fmt.Sprint("build/part?offset=", offset), part[:n])
		}
		if err != nil {
			return err
		}
	}
	_, err = s.call(ctx, "store", request)
	return err
}

// pack refuses a build that holds a secret, or that would not work without this machine.
func (s *sharing) pack(to io.Writer, env []string, wanted func(name string) bool) (product, chunked.Index, error) {
	// In env, a secret of the job has become a stand-in, with a NUL.
	minted := secretsAmong(slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return strings.ContainsRune(variable, 0) }))
	secrets, cache := executor.Spellings(slices.Concat(s.secrets, minted)), []string{"BISECTD_CACHE", s.place.Cache}
	realHome, _ := filepath.EvalSymlinks(s.home) // It exists.
	homes := []string{s.home + "/", realHome + "/"}
	seen := newFinder(slices.Concat(secrets, cache, homes))
	fmt.Fprint(seen, strings.Join(env, "\n"))
	var contents packed
	index, err := chunked.Write(to, func(w io.Writer) (err error) {
		seen.Writer = w
		contents, err = s.files.pack(seen, wanted)
		return err
	})
	switch {
	case err != nil:
	case seen.sawAny(secrets...):
		err = errors.New("it holds the value of a secret")
	case s.order.Build == "":
	case !slices.ContainsFunc(contents.made, outside.MayBeProduct):
		err = errors.New("it left nothing in the checkout")
	case (seen.sawAny(cache...) || s.runsFromCache()) && len(cachedFiles(s.place.Cache)) > 0:
		err = errors.New("its product may lie in $BISECTD_CACHE")
	default:
		err = s.checkLinks(contents.links)
	}
	made := product{Env: env, Incremental: s.incremental, CheckedOut: s.files.checkedOut, Newest: contents.newest}
	if seen.sawAny(homes...) {
		made.Home = s.home
	}
	return made, index, err
}

// filesOutside returns those at the places that the job names, and that a build has exported.
func (s *sharing) filesOutside(exported []string) []outside.File {
	return append(outside.FilesIn(s.placesOutside(exported)...), cachedFiles(s.place.Cache)...)
}

func (s *sharing) placesOutside(exported []string) []string {
	places := outside.Places(s.order, s.place.Dir, s.place.Cache, s.home, s.env, outside.Values(exported)...)
	return slices.DeleteFunc(places, func(place string) bool { return outside.Within(place, s.place.Cache) })
}

// checkOutside refuses a build that has put something elsewhere than in the checkout and the cache.
func (s *sharing) checkOutside(exported []string) error {
	if s.order.Build == "" {
		return nil
	}
	if outside.Publishes(s.order, s.place.Dir) {
		return errors.New("it makes an image or installs a package")
	}
	places := s.placesOutside(exported)
	for _, f := range append(outside.FilesIn(places...), outside.Installed(s.env, places)...) {
		if f.ChangedAfter(s.began) && !outside.Within(f.Path, s.place.Cache) {
			return fmt.Errorf("it wrote %s, outside the checkout", f.Path)
		}
	}
	return nil
}

// runsFromCache says that the setup, the command or a variable of theirs leads into the cache.
func (s *sharing) runsFromCache() bool {
	run := outside.RunText(s.order, s.place.Dir)
	return strings.Contains(run, "BISECTD_CACHE") || strings.Contains(run, s.place.Cache) || slices.ContainsFunc(s.env, func(variable string) bool {
		return !strings.HasPrefix(variable, "BISECTD_CACHE=") && strings.Contains(variable, s.place.Cache)
	})
}

// checkLinks refuses a build that leads to what it made elsewhere, as Bazel's and Nix's do.
func (s *sharing) checkLinks(links []string) error {
	checkout, _ := filepath.EvalSymlinks(s.place.Dir) // It exists.
	for _, link := range links {
		target, err := filepath.EvalSymlinks(link)
		if err != nil || outside.Within(target, checkout) {
			continue
		}
		if slices.ContainsFunc(outside.FilesIn(target), func(f outside.File) bool { return f.ChangedAfter(s.began) }) {
			return fmt.Errorf("it links to %s, outside the checkout", target)
		}
	}
	return nil
}

// capped takes only so many bytes.
type capped struct {
	io.Writer
	left int64
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= int64(len(p)); c.left < 0 {
		return 0, fmt.Errorf("it is larger than %d GiB when compressed", MaxBuild>>30)
	}
	return c.Writer.Write(p)
}
