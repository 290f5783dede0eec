-- +goose Up

-- Whether a run may build on the files that its job keeps from another commit.
ALTER TABLE runs ADD COLUMN incremental boolean NOT NULL DEFAULT false;
