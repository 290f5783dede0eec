-- +goose Up

-- The paths of which a run tells whether it opened them.
ALTER TABLE runs ADD COLUMN watch json;
