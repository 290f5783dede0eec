-- +goose Up

-- A variant names one leg of a matrix. While a job's results name only one, its
-- sole variant, they go on in the series that have none.
ALTER TABLE watches
    ADD COLUMN sole_variant text NOT NULL DEFAULT '',
    ADD COLUMN matrix       boolean NOT NULL DEFAULT false;

ALTER TABLE series ADD COLUMN variant text NOT NULL DEFAULT '';
DROP INDEX series_by_name;
CREATE UNIQUE INDEX series_by_name ON series (job_id, kind, md5(name), variant);

ALTER TABLE results
    ADD COLUMN variant        text NOT NULL DEFAULT '',
    -- That of the series which hold its points.
    ADD COLUMN series_variant text NOT NULL DEFAULT '',
    -- CI's name for the job that pushed it.
    ADD COLUMN ci_job         text NOT NULL DEFAULT '',
    DROP CONSTRAINT results_job_id_commit_hash_run_key,
    ADD UNIQUE (job_id, commit_hash, run, variant);
CREATE INDEX results_that_passed ON results (job_id, series_variant) WHERE outcome = 'pass';

-- What people have said of a regression.
CREATE TABLE regression_acts (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    regression_id bigint NOT NULL REFERENCES regressions ON DELETE CASCADE,
    verb          text NOT NULL CHECK (verb IN ('accept', 'dismiss', 'reopen')),
    -- Null where it is not known.
    status_before text,
    reason        text NOT NULL,
    actor         text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX regression_acts_by_regression ON regression_acts (regression_id, id);

INSERT INTO regression_acts (regression_id, verb, reason, actor, created_at)
SELECT id, CASE status WHEN 'accepted' THEN 'accept' ELSE 'dismiss' END, reason, decided_by, updated_at
FROM regressions WHERE decided_by <> '' ORDER BY id;
