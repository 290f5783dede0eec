package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/store/postgres"
	"bisectd/internal/store/postgres/pgtest"
)

// TestReleasedData opens each released dump. It must keep its values, and the
// API must still say of them all that it said at the release.
func TestReleasedData(t *testing.T) {
	schemas, _ := filepath.Glob("../../migrations/*.sql")
	present := fmt.Sprint(released, "schema-", len(schemas))
	if _, err := os.Stat(present + ".sql"); *releasing && err != nil {
		writeDump(t, present)
	}
	dumps, _ := filepath.Glob(released + "schema-*.sql")
	if len(dumps) == 0 {
		t.Fatal("no dump is released")
	}
	for _, file := range dumps {
		database := restored(t, file)
		before := readColumns(t, database)
		s := servertest.Start(t, servertest.Options{DatabaseURL: database, Idle: true})
		after := readColumns(t, database)
		for column, values := range before {
			if lost := missing(values, after[column]); len(values) == 0 || len(lost) > 0 {
				t.Errorf("%s: %s had %d values, and has lost %d", file, column, len(values), len(lost))
			}
		}
		for _, document := range before["conditions.document"] {
			var conditions job.Conditions
			if err := json.Unmarshal([]byte(document), &conditions); err != nil || conditions.Hash() != job.Digest([]byte(document)) {
				t.Errorf("%s: these conditions have another hash now, so their runs are never reused: %s (%v)", file, document, err)
			}
		}
		var replies map[string]any
		text, err := os.ReadFile(strings.TrimSuffix(file, ".sql") + ".json")
		if err != nil || json.Unmarshal(text, &replies) != nil || len(replies) == 0 {
			t.Fatalf("%s has no replies beside it: %v", file, err)
		}
		for path, then := range replies {
			for _, lost := range notIn(path, then, servertest.Call[any](s, "GET", path, nil)) {
				t.Errorf("%s: %s", file, lost)
			}
		}
	}
}

// TestReleasedSearchGoesOn reopens a dump's bisection, which must then count the release's runs beside its own.
func TestReleasedSearchGoesOn(t *testing.T) {
	planter := servertest.Start(t, servertest.Options{Idle: true})
	repo, commits := planter.Plant("same-commits", nil)
	hooks := acceptingHooks(t)
	dumps, _ := filepath.Glob(released + "schema-*.sql")
	for _, file := range dumps {
		text, _ := os.ReadFile(file)
		// The ports that the dump names may be anyone's now.
		text = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).ReplaceAll(text, []byte(hooks))
		moved := filepath.Join(t.TempDir(), "moved.sql")
		writeFile(t, moved, strings.ReplaceAll(string(text), "/srv/example", repo.Dir))
		s := servertest.Start(t, servertest.Options{DatabaseURL: restored(t, moved)})
		before := s.Ended(1)
		for _, run := range servertest.Call[api.Page[api.Run]](s, "GET", "/bisections/1/runs", nil).Items {
			if run.Commit == commits[5] {
				servertest.Call[api.Inquiry](s, "POST", "/bisections/1/void", servertest.Keys{"run": run.ID, "reason": "it must be made again"})
			}
		}
		after := s.Ended(1)
		if made := after.Runs - before.Runs; len(after.Culprits) != 1 || after.Culprits[0].Suspects[0] != commits[6] || made < 1 || made > 3 {
			t.Errorf("%s: %s, after %d more runs", file, after.Answer, made)
		}
	}
}

// mayChange holds the keys whose values follow the clock, or are prose.
var mayChange = regexp.MustCompile(`^(\$schema|next_ticks|budget|last_used_at|answer)$`)

// notIn lists what an earlier document says and a later one does not.
func notIn(path string, then, now any) (lost []string) {
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range then {
			if !mayChange.MatchString(key) {
				lost = append(lost, notIn(path+" "+key, value, object[key])...)
			}
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(then) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(then), len(list))}
		}
		for i, item := range then {
			lost = append(lost, notIn(fmt.Sprint(path, " ", i), item, list[i])...)
		}
	default:
		if then != now {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, then, now)}
		}
	}
	return lost
}

func restored(t *testing.T, file string) string {
	database := pgtest.Database(t)
	if err := postgres.Restore(t.Context(), database, file, nil); err != nil {
		t.Fatal(err)
	}
	return database
}

// readColumns returns the values of each table.column, as JSON. It sees what no route shows, such as a token's hash.
func readColumns(t *testing.T, database string) map[string][]string {
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'`)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Table, Name string }])
	if err != nil {
		t.Fatal(err)
	}
	values := map[string][]string{}
	for _, c := range columns {
		rows, _ := conn.Query(t.Context(), fmt.Sprintf(`SELECT coalesce(to_json(%s)::text, 'null') FROM %s`, pgx.Identifier{c.Name}.Sanitize(), pgx.Identifier{c.Table}.Sanitize()))
		if values[c.Table+"."+c.Name], err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
			t.Fatal(err)
		}
	}
	return values
}
