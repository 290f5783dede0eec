package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// keepVersion keeps the job that a save with these parameters is about to change. Its lock orders the versions.
const keepVersion = `
	INSERT INTO job_versions (job_id, version, spec, files, yaml, updated_by, updated_at)
	SELECT id, (SELECT count(*) + 1 FROM job_versions WHERE job_id = j.id), spec, files, yaml, updated_by, updated_at FROM jobs j
	WHERE name = $1 AND updated_at = $5 AND (spec::text, files::text, yaml) <> ($2::json::text, $3::json::text, $4) FOR NO KEY UPDATE`

// JobVersions returns those before a version, or all if that is 0, the newest first and without their files.
func (s *Store) JobVersions(ctx context.Context, job, before int64, limit int) ([]record.JobVersion, error) {
	return collect(ctx, s.pool, func(v *record.JobVersion) []any { return append(jobFields(&v.Job), &v.Version, &v.ReplacedAt) }, `
		SELECT j.id, j.name, v.spec, v.yaml, v.updated_by, j.created_at, v.updated_at, v.version, v.replaced_at
		FROM job_versions v JOIN jobs j ON j.id = v.job_id WHERE j.id = $1 AND ($2::bigint = 0 OR v.version < $2) ORDER BY v.version DESC LIMIT $3`, job, before, limit)
}

// RestoreJob saves an earlier version of a job again, with its secrets and files.
func (s *Store) RestoreJob(ctx context.Context, name string, version int, by string) (record.Job, error) {
	for {
		j, err := s.Job(ctx, name)
		if err != nil {
			return j, err
		}
		err = s.pool.QueryRow(ctx, `SELECT spec, files, yaml FROM job_versions WHERE job_id = $1 AND version = $2::bigint`, j.ID, version).
			Scan(specScanner{&j.Spec}, &j.Spec.Files, &j.YAML)
		if errors.Is(err, pgx.ErrNoRows) {
			err = refusal.NotFound("job %q has no earlier version %d; `bisectd job history %[1]s` lists them", name, version)
		}
		if err != nil {
			return j, err
		}
		j.UpdatedBy = by
		if saved, err := s.SaveJob(ctx, j); !errors.Is(err, ErrStale) {
			return saved, err
		}
	}
}
