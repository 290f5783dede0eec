-- +goose Up

-- What each save of a job replaced. A job's versions count from 1.
CREATE TABLE job_versions (
    job_id      bigint NOT NULL REFERENCES jobs ON DELETE CASCADE,
    version     int NOT NULL,
    spec        json NOT NULL,
    files       json NOT NULL,
    yaml        text NOT NULL,
    updated_by  text NOT NULL,
    updated_at  timestamptz NOT NULL,
    replaced_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job_id, version)
);
