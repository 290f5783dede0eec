package remote

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/script"
)

const (
	// longestWait is the most time between two claims of an attempt that waits for another's build.
	longestWait = time.Second
	// mostSkew is how far ahead the clock of another build may be, for an attempt to wait and build on it.
	mostSkew = 5 * time.Second
)

// sharing is an attempt's part in the builds that bisectd keeps.
type sharing struct {
	downloader
	order attempt.Order
	place *executor.Place
	// home holds the checkout, and env is what the build inherits.
	home string
	env  attempt.Variables
	// secrets are the values that no build may carry off.
	secrets []string

	request buildRequest
	files   *workspace
	// used is the build that the attempt runs in place of its own.
	used *build
	// owed says that bisectd has yet to hear of the attempt's own build.
	owed bool
	// inherited says that the checkout got another build's files, and incremental that some may be another tree's.
	inherited, incremental bool
	began                  time.Time
	warnings               []string
}

// share gives the checkout its tree's build, waiting for an attempt that is making it. If there is none, it readies
// the place to make it, on the files that the order keeps, and to hand it to bisectd. The secrets are those that its pod or CI job was given.
func share(ctx context.Context, d downloader, order attempt.Order, place *executor.Place, home string, secrets []string) (err error) {
	if order.Builder == "" || order.OwnCache || order.Build == "" && len(order.Keep) == 0 {
		return nil
	}
	s := &sharing{downloader: d, order: order, place: place, home: home}
	s.env = slices.Concat(place.Environ, order.Env, []string{"BISECTD_CACHE=" + place.Cache})
	for _, name := range order.Secrets {
		secrets = append(secrets, attempt.Variables(place.Environ).Get(name))
	}
	s.secrets = slices.Concat(secrets, order.Mask, secretsAmong(s.env))
	s.request = buildRequest{Platform: platform(s.env, script.Whole(place.Dir, order.Build), secrets), Home: home}
	if s.files, err = newWorkspace(place.Dir); err != nil {
		return err
	}
	if err := s.obtain(ctx); err != nil {
		return err
	}
	s.began = time.Now().Add(-filestat.Tick)
	s.hook(ctx)
	return nil
}

// secretsAmong returns the values of the variables that are evidently secret, such as a CI job's token.
func secretsAmong(variables []string) []string {
	return job.Spec{Work: job.Work{Env: variables}}.Secrets()
}

func (s *sharing) call(ctx context.Context, name string, request buildRequest) (answer offer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	err = s.persist(ctx, s.patience, func() error { return s.once(ctx, http.MethodPost, "build/"+name, body, decodeInto(&answer)) })
	return answer, err
}

func (s *sharing) obtain(ctx context.Context) error {
	for wait := firstPause; ; wait = min(wait*3/2, longestWait) {
		offered, err := s.call(ctx, "claim", s.request)
		switch {
		case ctx.Err() != nil || errors.Is(err, ErrRefused):
			return cmp.Or(context.Cause(ctx), err)
		case err != nil:
			s.warn("this run shares no build: %v", err)
			return nil
		case offered.Built != nil:
			if err := s.takeBuilt(ctx, offered.Built); !errors.Is(err, errNotFetched) {
				return err
			}
		case !offered.Wait:
			s.owed = !offered.Unwanted
			return s.takeBase(ctx, offered)
		case wait == firstPause:
			s.note("waiting for another attempt's build of this tree")
		}
		if !pause.For(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// errNotFetched is a build that could not be had, and has left the checkout as it was.
var errNotFetched = errors.New("the build was not downloaded")

// unpack removes from bisectd a build that it cannot download, and gives up the attempt on one that it cannot unpack.
func (s *sharing) unpack(ctx context.Context, from *build, take func(*tar.Header, string) bool) error {
	limited, cancel := withinCheckoutTime(ctx, s.order)
	defer cancel()
	fetched := false
	err := s.fetch(limited, "build", "?id="+from.ID, func(archive io.Reader) error {
		fetched = true
		return s.files.unpack(archive, take)
	})
	if err == nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err = fmt.Errorf("the build of run %d cannot be used: %w", from.Run, err); s.reject(ctx, from) != nil || fetched {
		return err
	}
	s.warn("%v", err)
	return errNotFetched
}

func (s *sharing) reject(ctx context.Context, b *build) error {
	request := s.request
	request.ID = b.ID
	_, err := s.call(ctx, "reject", request)
	return err
}

// takeBuilt makes the checkout as the build left it, with its times, so that the command finds nothing to build again.
func (s *sharing) takeBuilt(ctx context.Context, built *build) error {
	times := map[string]time.Time{}
	err := s.unpack(ctx, built, func(header *tar.Header, tracked string) bool {
		if tracked == dated {
			times[header.Name] = header.ModTime
		} else if tracked != "" {
			delete(s.files.tracked, header.Name)
		}
		return true
	})
	if err != nil {
		return err
	}
	s.note("using the build of run %d", built.Run)
	s.used, s.incremental, s.place.Built, s.place.BuildEnv = built, built.Incremental, true, built.Env
	// What another tree has since built outside the checkout must not seem newer than these files.
	if slices.ContainsFunc(s.filesOutside(nil), func(f outside.File) bool { return f.ChangedAfter(built.CheckedOut) }) {
		return nil
	}
	return s.files.date(func(name string) time.Time { return cmp.Or(times[name], built.CheckedOut) })
}

// takeBase gives the checkout the kept files of another build, if there is one. The tracked files get the times that
// git checkout would leave: those of that build where the two trees agree, and a later one elsewhere.
func (s *sharing) takeBase(ctx context.Context, offered offer) error {
	base, times, changed := offered.Base, map[string]time.Time{}, map[string]bool{}
	if base == nil || time.Until(base.Newest) > mostSkew {
		return s.dateAlike(s.files.checkedOut)
	}
	for _, name := range offered.Changed {
		changed[string(name)] = true
	}
	err := s.unpack(ctx, base, func(header *tar.Header, tracked string) bool {
		if tracked == dated {
			times[header.Name] = header.ModTime
		} else if tracked != "" {
			changed[header.Name] = true
		}
		kept := tracked == "" && s.order.Keeps(header.Name) && s.files.hasRoomFor(header.Name)
		s.inherited = s.inherited || kept
		return kept
	})
	if !s.inherited && (err == nil || errors.Is(err, errNotFetched)) {
		return s.dateAlike(s.files.checkedOut)
	} else if err != nil {
		return err
	}
	s.note("building on the files that run %d kept", base.Run)
	s.incremental, s.files.checkedOut = base.Incremental || base.Tree != s.order.Tree, base.CheckedOut
	time.Sleep(time.Until(base.Newest.Add(2 * filestat.Tick)))
	now := time.Now().Add(-filestat.Tick)
	return s.files.date(func(name string) time.Time {
		for within := name; within != "."; within = path.Dir(within) { // A submodule changes as a whole.
			if changed[within] {
				return now
			}
		}
		return cmp.Or(times[name], base.CheckedOut)
	})
}

func (s *sharing) dateAlike(at time.Time) error {
	s.files.checkedOut = at
	return s.files.date(func(string) time.Time { return at })
}

func (s *sharing) hook(ctx context.Context) {
	place, ran, entered := s.place, s.place.OnRan, s.place.OnGroup
	place.OnGroup = func(group executor.Group) error {
		if s.order.Build != "" && group.Phase != attempt.Build {
			s.release(ctx, false) // A build that was not handed over cannot be shared.
		}
		return entered(group)
	}
	place.OnBuilt = func(env []string) error {
		s.publish(ctx, env, func(string) bool { return true })
		return nil
	}
	place.OnBuildFailed = func() (again bool, err error) {
		if again, s.inherited, s.incremental = s.inherited, false, false; !again {
			return false, nil
		}
		return true, s.startOver(ctx)
	}
	place.OnRan = func(result *attempt.Result) error {
		if s.order.Build == "" && endedByItself(result) {
			s.publish(ctx, nil, s.order.Keeps)
		}
		s.release(ctx, true)
		err := ran(result)
		result.Incremental, result.InheritedCache = s.incremental, result.InheritedCache || s.used != nil
		result.Warnings = append(result.Warnings, s.warnings...)
		if s.used != nil && lacksSomething(result) {
			return errors.Join(fmt.Errorf("it could not start on the build of run %d, which may lie partly outside the checkout; this tree is built anew", s.used.Run), s.reject(ctx, s.used))
		}
		return err
	}
}

// startOver replaces a checkout whose build failed on kept files by a clean one.
func (s *sharing) startOver(ctx context.Context) error {
	entries, err := os.ReadDir(s.place.Dir)
	for _, entry := range entries {
		err = errors.Join(err, git.RemoveCheckout(filepath.Join(s.place.Dir, entry.Name())))
	}
	if err = cmp.Or(err, checkOut(ctx, s.downloader, s.order, s.place.Dir)); err != nil {
		return err
	}
	if s.files, err = newWorkspace(s.place.Dir); err != nil {
		return err
	}
	defer git.Settle(ctx, s.place.Dir)
	return s.dateAlike(s.files.checkedOut)
}

// endedByItself says that the command was not stopped in the middle of writing a file.
func endedByItself(result *attempt.Result) bool {
	command, ran := result.Ended(attempt.Command)
	return ran && !command.TimedOut && command.CutAfter == 0 && command.ExitCode < 128
}

// lacksSomething says that the setup failed, or that the command found no program to start.
func lacksSomething(result *attempt.Result) bool {
	setup, setUp := result.Ended(attempt.Setup)
	command, _ := result.Ended(attempt.Command)
	return setUp && !setup.OK() || command.ExitCode == 126 || command.ExitCode == 127
}

// release lets the attempts go on that wait for this one's build, if it has not handed that over.
func (s *sharing) release(ctx context.Context, failed bool) {
	if s.owed && ctx.Err() == nil {
		request := s.request
		s.owed, request.Failed = false, failed
		ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
		defer cancel()
		_, _ = s.call(ctx, "release", request) // They also see that the attempt has gone on, or ended.
	}
}

func (s *sharing) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	for _, secret := range executor.Spellings(s.secrets) {
		warning = strings.ReplaceAll(warning, secret, executor.Masked)
	}
	s.note("%s", warning)
	s.warnings = append(s.warnings, warning)
}
