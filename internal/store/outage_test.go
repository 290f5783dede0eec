package store

import (
	"fmt"
	"io"
	"net"
	"testing"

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
