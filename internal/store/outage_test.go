package store

import (
	"fmt"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/store/postgres/pgtest"
)

func TestOnlyTheDatabasesOwnErrorsAreAnOutage(t *testing.T) {
	for _, err := range []error{io.EOF, fmt.Errorf("read an upload: %w", io.ErrUnexpectedEOF), &net.OpError{Op: "dial", Err: io.EOF}} {
		if Unavailable(err) {
			t.Errorf("%v is taken for an outage", err)
		}
	}
	pool, err := connect(t.Context(), pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	conn, err := pool.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Release()
	if err := conn.Conn().PgConn().Conn().(interface{ CloseRead() error }).CloseRead(); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Exec(t.Context(), "SELECT pg_sleep(0.2)"); err == nil || !Unavailable(err) {
		t.Errorf("a connection that ends gives %v, which is no outage", err)
	}
}

func TestBothSidesOfADeadlockGetThrough(t *testing.T) {
	pool, err := connect(t.Context(), pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	var holding, done sync.WaitGroup
	var tries [2]int
	holding.Add(len(tries))
	for side := range tries {
		done.Go(func() {
			err := (&Store{pool: pool}).transact(t.Context(), func(tx pgx.Tx) error {
				_, err := tx.Exec(t.Context(), `SELECT pg_advisory_xact_lock($1)`, side)
				if tries[side]++; tries[side] == 1 {
					holding.Done()
					holding.Wait()
				}
				if err == nil {
					_, err = tx.Exec(t.Context(), `SELECT pg_advisory_xact_lock($1)`, 1-side)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	if done.Wait(); tries[0]+tries[1] < 3 {
		t.Errorf("there was no deadlock in %v tries", tries)
	}
}
