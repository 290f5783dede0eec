package postgres

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// settings go on the command line, where no configuration file overrides them.
var settings = []string{
	"listen_addresses=",
	"port=" + port,
	// The server works in its data, and a relative path is never too long.
	"unix_socket_directories=.",
	"max_connections=200",
	"max_wal_size=256MB",
	// A file among the data, which neither fills /dev/shm nor is left there.
	"dynamic_shared_memory_type=mmap",
	// The cores belong to the benchmark under test.
	"max_parallel_workers_per_gather=0",
	"jit=off",
	"password_encryption=scram-sha-256",
	"log_checkpoints=off",
}

// tether runs the server beside a watcher, which waits for the end of the
// lifeline, file 3, and does not keep server.lock, file 4. SIGINT asks for a
// fast shutdown; SIGTERM ends a server that does not yet listen for it. The
// pid names the watcher's process group, so it cannot have been reused.
const tether = `(trap '' HUP TERM; read -r _ <&3; kill -TERM $$ && kill -INT $$) 2>/dev/null 4<&- &
exec "$@" 3<&-`

// await returns once the server answers, and starts it if it is not running.
func (s *Server) await(ctx context.Context) error {
	lock, err := openLock(s.folder.serverLock())
	if err != nil {
		return err
	}
	defer lock.Close()
	var exited <-chan error
	return s.poll(ctx, "Postgres to start", func() (bool, error) {
		if exited == nil {
			stopped, err := tryLock(lock)
			if stopped {
				exited, err = s.start(ctx, lock)
			} else if p := s.folder.postmaster(); p.stopping {
				// After a SIGTERM it would wait for our own idle connections.
				p.interrupt()
			}
			if err != nil {
				return false, err
			}
		}
		select {
		case err := <-exited:
			return false, err
		default:
			if !s.socket.answers(ctx) {
				return false, nil
			}
			return true, s.setPassword(ctx)
		}
	})
}

// stop lets go of the lifeline, as the only user, and waits until no process
// of the server is left.
func (s *Server) stop(ctx context.Context) error {
	_ = s.lifeline.Close()
	lock, err := openLock(s.folder.serverLock())
	if err != nil {
		return err
	}
	defer lock.Close()
	defer unlock(lock)
	began := time.Now()
	return s.poll(ctx, "Postgres to stop", func() (bool, error) {
		stopped, err := tryLock(lock)
		// A server that still answers has lost its watcher.
		if !stopped && time.Since(began) > time.Second && s.socket.answers(ctx) {
			s.folder.postmaster().interrupt()
		}
		return stopped, err
	})
}

// launch is what it takes to create and run the server.
type launch struct {
	folder   folder
	account  account
	binaries Binaries
	lock     *os.File // server.lock, held
}

// start runs the server. The channel tells why it exited.
func (s *Server) start(ctx context.Context, lock *os.File) (<-chan error, error) {
	l := launch{folder: s.folder, lock: lock}
	major, err := s.folder.major()
	if err != nil {
		return nil, err
	}
	if l.account, err = accountFor(s.folder.data()); err != nil {
		return nil, err
	}
	if l.binaries, err = obtain(ctx, l.account, major, s.options.Progress); err != nil {
		return nil, err
	}
	if major == 0 {
		if err := l.initialize(ctx); err != nil {
			return nil, err
		}
	}
	if err := l.account.claim(s.folder.data()); err != nil {
		return nil, err
	}
	s.folder.forgetPostmaster()
	if err := s.folder.expectPassword(s.socket.password); err != nil {
		return nil, err
	}
	return l.run(ctx, slices.Concat(settings, s.options.Settings))
}

func (l launch) run(ctx context.Context, settings []string) (<-chan error, error) {
	log, logged, err := l.folder.openLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	lifeline, err := os.Open(l.folder.lifeline())
	if err != nil {
		return nil, err
	}
	defer lifeline.Close()
	data, err := os.Open(l.folder.data())
	if err != nil {
		return nil, err
	}
	defer data.Close()

	args := []string{"-c", tether, "sh", l.binaries.program("postgres")}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	cmd := l.account.command(context.WithoutCancel(ctx), "/bin/sh", args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lifeline, l.lock}
	l.account.admit(cmd, data)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		text, _ := os.ReadFile(l.folder.log())
		text = text[min(logged, int64(len(text))):]
		exited <- fmt.Errorf("the private Postgres %w to start: %s; its log is %s", errFailed, complaint(string(text), err), l.folder.log())
	}()
	return exited, nil
}

var complaintLine = regexp.MustCompile(`(?:FATAL|PANIC|ERROR|error): +(.+)`)

// complaint picks from a Postgres program's output the line that says why it
// exited: its first error, or else its last line.
func complaint(output string, exit error) string {
	for _, match := range complaintLine.FindAllStringSubmatch(output, -1) {
		// These only answer a client that came too early.
		if !strings.HasPrefix(match[1], "the database system is") {
			return match[1]
		}
	}
	if output = strings.TrimSpace(output); output != "" {
		return output[strings.LastIndexByte(output, '\n')+1:]
	}
	return fmt.Sprint(exit)
}
