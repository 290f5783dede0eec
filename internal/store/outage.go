package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"bisectd/internal/pause"
)

const (
	connectTimeout = 10 * time.Second
	firstPause     = 20 * time.Millisecond
	longestPause   = 2 * time.Second
)

// passing holds the classes of SQLSTATE that waiting can cure: a lost
// connection, a deadlock, a full disk, a shutdown and an I/O error.
var passing = []string{"08", "40", "53", "57", "58"}

// Unavailable says that err comes from the database's state, not from the request.
func Unavailable(err error) bool {
	if errors.Is(err, context.Canceled) {
		return false
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		const readOnly = "25006" // A standby, during a failover.
		return slices.Contains(passing, refused.Code[:2]) || refused.Code == readOnly
	}
	// pgx writes some batches past its frontend.
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "write" {
		return true
	}
	return errors.Is(err, errConnectionLost) || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed)
}

var errConnectionLost = errors.New("the connection to Postgres was lost")

// connectionReader marks the errors of a connection, since the end of any file looks the same.
type connectionReader struct{ io.Reader }

func (r connectionReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", errConnectionLost, err)
	}
	return n, err
}

func newFrontend(r io.Reader, w io.Writer) *pgproto3.Frontend {
	return pgproto3.NewFrontend(connectionReader{r}, w)
}

// Patiently repeats work until the database lets it through, or ctx ends.
func (s *Store) Patiently(ctx context.Context, work func() error) error {
	for wait := firstPause; ; wait = min(2*wait, longestPause) {
		err := work()
		if err == nil || !Unavailable(err) || ctx.Err() != nil {
			return err
		}
		if wait == firstPause {
			defer s.beginWaiting(err)()
		}
		if !pause.For(ctx, wait) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// Outage says why work has been waiting for the database, if any has for longer than a moment.
func (s *Store) Outage() error {
	s.outage.Lock()
	defer s.outage.Unlock()
	if s.outage.waiters == 0 || time.Since(s.outage.since) < longestPause {
		return nil
	}
	return fmt.Errorf("the database is away or full: %w", s.outage.cause)
}

type outage struct {
	sync.Mutex
	waiters int
	since   time.Time
	cause   error
}

func (s *Store) beginWaiting(cause error) (end func()) {
	o := &s.outage
	o.Lock()
	defer o.Unlock()
	if o.waiters++; o.waiters == 1 {
		o.since, o.cause = time.Now(), cause
		s.log.Warn("Postgres is away; waiting for it, and keeping finished results", "cause", oneLine(cause))
	}
	return func() {
		o.Lock()
		defer o.Unlock()
		if o.waiters--; o.waiters == 0 {
			s.log.Info("no longer waiting for Postgres", "after", time.Since(o.since).Round(time.Millisecond))
		}
	}
}
