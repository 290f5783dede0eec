-- +goose Up
-- A survey sums up each of a job's series, so that thousands can be ranked without reading their points.
ALTER TABLE watches
    ADD COLUMN surveyed_version bigint NOT NULL DEFAULT 0,
    -- No survey starts unasked before this.
    ADD COLUMN survey_at        timestamptz NOT NULL DEFAULT now(),
    ADD COLUMN last_result_at   timestamptz,
    -- When the next result is overdue; null while there is no rhythm to go by.
    ADD COLUMN expected_by      timestamptz;

-- What the last survey found in a series that has changed or flips. It can all be derived again.
CREATE TABLE trends (
    series_id bigint PRIMARY KEY REFERENCES series ON DELETE CASCADE,
    job_id    bigint NOT NULL,
    flips     integer NOT NULL,
    flaky     boolean NOT NULL,
    -- The rest tells of its change, if shape is not empty.
    shape     text NOT NULL CHECK (shape IN ('', 'step', 'creep', 'stopped')),
    worse     boolean NOT NULL,
    lasting   boolean NOT NULL,
    before    float8 NOT NULL,
    after     float8 NOT NULL,
    weight    float8 NOT NULL,
    from_hash     text COLLATE "C" NOT NULL,
    from_position integer NOT NULL,
    to_hash       text COLLATE "C" NOT NULL,
    to_position   integer NOT NULL,
    from_time     timestamptz,
    seen_time     timestamptz
);
CREATE INDEX trends_by_job ON trends (job_id);
