// Package postgres runs the private Postgres in bisectd's data folder, and
// backs up and restores a database, private or shared.
//
// Any number of processes may use one private Postgres. The first starts it,
// and it stops when the last has gone, however that one went. Three file
// locks and a FIFO arrange this; the kernel releases each of them when its
// holder dies, so none can go stale:
//
//   - turn.lock is held by one process at a time, to join, start or leave.
//   - users.lock is shared by the users. Whoever can hold it alone is alone.
//   - server.lock is inherited by initdb and by every process of the server.
//   - lifeline is held open by the users. A shell beside the server reads it,
//     and stops the server at its end.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"bisectd/internal/pause"
)

// Options says where a private Postgres lives and how it runs.
type Options struct {
	// DataDir is bisectd's data folder. Postgres gets a folder inside it.
	DataDir string
	// Progress, unless nil, is told about a download or a long wait.
	Progress io.Writer
	// Settings are further server settings, each as name=value.
	Settings []string
}

// closeTimeout bounds Close. A server that needs longer still stops.
const closeTimeout = 30 * time.Second

// Server is one user's hold on a private Postgres. It is safe for concurrent use.
type Server struct {
	options Options
	folder  folder
	socket  socket

	mu       sync.Mutex
	users    *os.File // nil once closed
	lifeline *os.File
}

// Open joins the private Postgres in a data folder, which it first creates
// and starts if need be. The context bounds only the opening.
func Open(ctx context.Context, options Options) (*Server, error) {
	f, err := folderIn(options.DataDir)
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, folder: f, socket: socketIn(f.data())}
	if err := s.open(ctx); err != nil {
		return nil, f.explain(errors.Join(err, s.Close()))
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) error {
	if err := s.folder.create(); err != nil {
		return err
	}
	if err := s.socket.link(); err != nil {
		return err
	}
	return s.inTurn(ctx, func() (err error) {
		if s.socket.password, err = s.folder.ensurePassword(); err != nil {
			return err
		}
		if err := s.join(ctx); err != nil {
			return err
		}
		return s.await(ctx)
	})
}

// URL returns the database's address with its password, for pgx or libpq. It holds until Close.
func (s *Server) URL() string { return s.socket.url() }

// Explain adds the remedy to a client's error, if a full disk is its likely cause.
func (s *Server) Explain(err error) error {
	if free, freeErr := s.folder.free(); freeErr == nil && free < spaceNeeded {
		return s.folder.full(err)
	}
	return err
}

// Ensure starts the server again if it has died, and waits until it answers.
// It is cheap when all is well.
func (s *Server) Ensure(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == nil {
		return errors.New("the private Postgres is closed")
	}
	if err := s.socket.link(); err != nil {
		return err
	}
	if s.socket.answers(ctx) {
		return nil
	}
	return s.folder.explain(s.inTurn(ctx, func() error { return s.await(ctx) }))
}

// Close lets go of the server. For the last user, it waits until the server
// has stopped. A second call does nothing.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.socket.unlink()
	if s.users == nil {
		return nil
	}
	defer func() {
		_, _ = s.users.Close(), s.lifeline.Close()
		s.users = nil
	}()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := s.inTurn(ctx, func() error {
		defer unlock(s.users)
		if alone, err := tryLock(s.users); err != nil || !alone {
			return err
		}
		return s.stop(ctx)
	})
	if errors.Is(err, os.ErrNotExist) {
		return nil // The folder was removed; the lifeline still ends the server.
	}
	return err
}

// inTurn calls do while no other user joins, leaves or starts the server.
func (s *Server) inTurn(ctx context.Context, do func() error) error {
	turn, err := openLock(s.folder.turnLock())
	if err != nil {
		return err
	}
	defer turn.Close()
	defer unlock(turn)
	if err := s.poll(ctx, "another bisectd to start or stop Postgres", func() (bool, error) { return tryLock(turn) }); err != nil {
		return err
	}
	return do()
}

// join makes this process a user. It takes the lifeline before it looks for
// other users: if there is one, the lifeline has never been let go.
func (s *Server) join(ctx context.Context) (err error) {
	if s.lifeline, err = s.folder.holdLifeline(); err != nil {
		return err
	}
	if s.users, err = openLock(s.folder.usersLock()); err != nil {
		return errors.Join(err, s.lifeline.Close())
	}
	alone, err := tryLock(s.users)
	if err != nil {
		return err
	}
	if alone {
		// A server whose users were killed may already have been told to stop.
		if err := s.stop(ctx); err != nil {
			return err
		}
		if s.lifeline, err = s.folder.holdLifeline(); err != nil {
			return err
		}
	}
	return share(s.users)
}

// poll calls done until it is true, and says what it waits for if that is long.
func (s *Server) poll(ctx context.Context, what string, done func() (bool, error)) error {
	const patience = 5 * time.Second
	began, told := time.Now(), false
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		waited := time.Since(began)
		if waited > patience && !told && s.options.Progress != nil {
			fmt.Fprintf(s.options.Progress, "Waiting for %s (see %s)\n", what, s.folder.log())
			told = true
		}
		if !pause.For(ctx, min(2*time.Millisecond+waited/20, 200*time.Millisecond)) {
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
}
