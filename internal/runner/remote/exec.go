package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/worktree"
)

// Options say which attempt to carry out, and where.
type Options struct {
	URL, Ticket, Secret string
	// Dir is made for the checkout and removed afterwards; by default it is a temporary folder.
	Dir string
	// Environ is what the run inherits, less the credentials of Exec itself.
	Environ []string
	// Patience is how long a result waits for bisectd to be back.
	Patience time.Duration
	// Log receives a copy of the attempt's log, and Notes what Exec itself has to say.
	Log, Notes io.Writer
}

const (
	// redeemPatience is short, since nothing is lost yet and the URL may simply be wrong.
	redeemPatience = 2 * time.Minute
	leaveTimeout   = 5 * time.Second
)

// ErrUnwanted ends an attempt whose run was canceled or is no longer needed.
var ErrUnwanted = errors.New("the run is no longer wanted")

// Exec carries out the attempt that a ticket stands for. It returns nil once
// bisectd has the result, whatever that is. When ctx ends, it runs the teardown
// and tells bisectd that no result will come.
func Exec(ctx context.Context, options Options) error {
	l := &link{
		url: strings.TrimRight(options.URL, "/"), token: rand.Text(), patience: options.Patience,
		echo: options.Log, notes: options.Notes, turn: make(chan struct{}, 1),
	}
	var grant Grant
	body, _ := json.Marshal(Redemption{options.Ticket, options.Secret, l.token}) // Text cannot fail.
	err := l.persist(ctx, min(redeemPatience, l.patience), func() error {
		return l.once(ctx, http.MethodPost, "redeem", body, decodeInto(&grant))
	})
	if err != nil {
		return err
	}
	l.note("run %d, at commit %s", grant.Order.Run, grant.Order.Commit)

	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer l.keepAlive(context.WithoutCancel(ctx), grant.Heartbeat, abort)()
	if err = carryOut(running, l, grant, options); err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = errors.New("`bisectd exec` was told to stop")
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	_ = l.send(leaving, "leave", report{Reason: err.Error()}) // Otherwise silence tells it.
	return err
}

// keepAlive sends heartbeats until stop is called, and aborts an attempt that bisectd has given up.
func (l *link) keepAlive(ctx context.Context, every time.Duration, abort func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var heart sync.WaitGroup
	heart.Go(func() {
		for pause.For(ctx, every) {
			var answer pulse
			switch err := l.once(ctx, http.MethodPost, "heartbeat", nil, decodeInto(&answer)); {
			case errors.Is(err, ErrRefused):
				abort(err)
			case err == nil && !answer.Wanted:
				abort(ErrUnwanted)
			}
		}
	})
	return func() { cancel(); heart.Wait() }
}

func carryOut(ctx context.Context, l *link, grant Grant, options Options) error {
	order := grant.Order
	environ, secrets := separate(options.Environ, options.Secret)
	order.Mask = append(order.Mask, secrets...)
	dir, err := makeDir(options.Dir)
	if err != nil {
		return executor.Fail(ctx, order, l, fmt.Errorf("make a folder to work in: %w", err))
	}
	defer func() {
		if err := git.RemoveCheckout(dir); err != nil {
			l.note("cannot remove the checkout: %v", err)
		}
	}()
	// The files are unpacked after this, so they are newer than what the last holder built.
	named := attempt.Variables(slices.Concat(environ, order.Env)).Get("BISECTD_CACHE")
	kept := named
	if order.OwnCache {
		kept = ""
	}
	cache, release := leaseCache(cmp.Or(kept, filepath.Join(dir, "cache")))
	defer release()
	place, err := prepare(dir, cache, environ)
	d := downloader{link: l, scratch: place.Scratch}
	if kept != "" {
		d.kept = filepath.Join(place.Cache, downloadsFolder)
	}
	if err == nil && grant.InPlace {
		place.Dir, err = os.Getwd()
	} else if err == nil {
		err = checkOut(ctx, d, order, place.Dir)
	}
	if err != nil {
		return executor.Fail(ctx, order, l, fmt.Errorf("check out %.7s: %w", order.Commit, err))
	}
	inherited := watchCache(place.Cache, order.Tree)
	place.OnRan = func(result *attempt.Result) error {
		result.InheritedCache = inherited()
		return nil
	}
	place.OnGroup = func(group executor.Group) error {
		l.announce(ctx, group.Phase)
		return nil
	}
	if !grant.InPlace {
		if err := share(ctx, d, order, &place, dir, secrets); err != nil {
			return executor.Fail(ctx, order, l, fmt.Errorf("get the build of %.7s: %w", order.Commit, err))
		}
		git.Settle(ctx, place.Dir)
	}
	noteSpan, err := isolate(order, &place, dir, named)
	if err != nil {
		return executor.Fail(ctx, order, l, fmt.Errorf("hide what other runs left: %w", err))
	}
	defer noteSpan()
	// A CI job may have checked out its own commit, as GITHUB_WORKSPACE then says.
	tree := worktree.Here(ctx, place.Dir)
	defer tree.Close()
	return tree.Run(ctx, order, place, l)
}

// separate returns what a run may see of an environment, and the values to mask.
func separate(environ []string, secret string) (shown, secrets []string) {
	secrets = []string{secret}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case strings.HasPrefix(name, MaskPrefix):
			secrets = append(secrets, value)
		case name != TicketVariable && name != job.WebhookSecretVariable:
			shown = append(shown, variable)
		}
	}
	return shown, secrets
}

// makeDir insists on a new folder, since it is removed afterwards. By default it takes the first free one
// of a row, so that most attempts have the same path and can share a build that names it.
func makeDir(dir string) (_ string, err error) {
	if dir != "" {
		err = os.Mkdir(dir, 0o777)
	} else {
		for n := 0; n == 0 || errors.Is(err, fs.ErrExist); n++ {
			dir = filepath.Join(os.TempDir(), fmt.Sprint("bisectd-work-", n))
			err = os.Mkdir(dir, 0o700)
		}
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func prepare(dir, cache string, environ []string) (place executor.Place, err error) {
	place = executor.Place{Dir: filepath.Join(dir, "checkout"), Scratch: filepath.Join(dir, "scratch"), Environ: environ}
	if place.Cache, err = filepath.Abs(cache); err != nil {
		return place, err
	}
	for _, folder := range []string{place.Dir, place.Scratch, place.Cache} {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return place, err
		}
	}
	return place, nil
}
