-- +goose Up

-- What a result was measured on, as far as that is known.
ALTER TABLE results ADD COLUMN machine jsonb NOT NULL DEFAULT '{}';
