package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// Jobs is signalled when a job is saved or deleted.
const Jobs Topic = "jobs"

const jobColumns = `id, name, spec, yaml, updated_by, created_at, updated_at`

func jobFields(j *record.Job) []any {
	return []any{&j.ID, &j.Name, specScanner{&j.Spec}, &j.YAML, &j.UpdatedBy, &j.CreatedAt, &j.UpdatedAt}
}

// specScanner reads a stored spec over the defaults, for keys that it lacks.
type specScanner struct{ spec *job.Spec }

func (s specScanner) ScanBytes(data []byte) (err error) {
	*s.spec, err = job.Decode(data)
	return err
}

// SaveJob adds a job that has no ID, or replaces the revision of it that was read, and keeps that.
// It returns ErrStale if the name has been taken, saved or deleted since.
func (s *Store) SaveJob(ctx context.Context, j record.Job) (saved record.Job, err error) {
	files := array(j.Spec.Files)
	j.Spec.Files = nil
	sql, args := `INSERT INTO jobs (name, spec, files, yaml, updated_by) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		[]any{j.Name, j.Spec, files, storable(j.YAML), storable(j.UpdatedBy)}
	if j.ID != 0 {
		sql, args = `UPDATE jobs SET spec = $2, files = $3, yaml = $4, updated_by = $5, updated_at = now() WHERE name = $1 AND updated_at = $6`,
			append(args, j.UpdatedAt)
	}
	err = s.transact(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, keepVersion, j.Name, j.Spec, files, storable(j.YAML), j.UpdatedAt); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, sql+` RETURNING `+jobColumns, args...).Scan(jobFields(&saved)...); err != nil {
			return err
		}
		return notify(ctx, tx, Jobs)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrStale
	}
	return saved, err
}

// Job returns a job without its files.
func (s *Store) Job(ctx context.Context, name string) (found record.Job, err error) {
	err = s.pool.QueryRow(ctx, `SELECT `+jobColumns+` FROM jobs WHERE name = $1`, storable(name)).Scan(jobFields(&found)...)
	return found, jobError(name, err)
}

// JobWithFiles returns a job whole.
func (s *Store) JobWithFiles(ctx context.Context, name string) (found record.Job, err error) {
	var files []job.File
	err = s.pool.QueryRow(ctx, `SELECT `+jobColumns+`, files FROM jobs WHERE name = $1`, storable(name)).
		Scan(append(jobFields(&found), &files)...)
	found.Spec.Files = files
	return found, jobError(name, err)
}

// ListJobs returns the jobs whose names follow after, without their files.
func (s *Store) ListJobs(ctx context.Context, after string, limit int) ([]record.Job, error) {
	return collect(ctx, s.pool, jobFields,
		`SELECT `+jobColumns+` FROM jobs WHERE name > $1 ORDER BY name LIMIT $2`, storable(after), limit)
}

// DeployKeys returns those of the saved jobs.
func (s *Store) DeployKeys(ctx context.Context) ([]string, error) {
	// Postgres reads no key of a document that holds an escaped NUL anywhere, hence the replace.
	return collect(ctx, s.pool, column[string], `
		SELECT DISTINCT coalesce(replace(spec::text, '\u0000', '\u0001')::json ->> 'deploy_key', '') FROM jobs WHERE spec::text LIKE '%"deploy_key"%'`)
}

// DeleteJob removes a job that has no unfinished bisection or comparison, and
// cancels its measurements. What has ended stays, with its runs.
func (s *Store) DeleteJob(ctx context.Context, name string) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		// The lock makes a submission for this job come wholly before or after.
		var id int64
		if err := tx.QueryRow(ctx, `SELECT id FROM jobs WHERE name = $1 FOR UPDATE`, storable(name)).Scan(&id); err != nil {
			return jobError(name, err)
		}
		open, err := collect(ctx, tx, func(i *record.Inquiry) []any { return []any{&i.ID, &i.Kind} }, `
			SELECT id, kind FROM inquiries WHERE job_id = $1 AND state IN ('queued', 'running', 'paused') ORDER BY id FOR NO KEY UPDATE`, id)
		if err != nil {
			return err
		}
		topics := []Topic{Jobs, Inquiries}
		for _, inquiry := range open {
			if inquiry.Kind != record.Measurement {
				return refusal.Conflict("%s %d of job %q has not ended; wait for it, or end it with `bisectd cancel %[2]d`", inquiry.Kind, inquiry.ID, name)
			}
			if _, err := tx.Exec(ctx, `UPDATE inquiries SET state = 'canceled', version = version + 1, finished_at = now() WHERE id = $1`, inquiry.ID); err != nil {
				return err
			}
			dropped, err := dropRuns(ctx, tx, inquiry.ID)
			if err != nil {
				return err
			}
			topics = append(topics, dropped...)
		}
		if _, err := tx.Exec(ctx, `DELETE FROM jobs WHERE id = $1`, id); err != nil {
			return err
		}
		return notify(ctx, tx, topics...)
	})
}

func jobError(name string, err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return refusal.NotFound("there is no job %q; `bisectd job list` shows the jobs, and `bisectd job apply` adds one", name)
	}
	return err
}
