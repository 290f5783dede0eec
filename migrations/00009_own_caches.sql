-- +goose Up

-- Whether a run gets a cache that no other tree has used.
ALTER TABLE runs ADD COLUMN own_cache boolean NOT NULL DEFAULT false;
