-- +goose Up

-- The job's YAML as it was typed, for its comments and layout. Its secrets are masked.
ALTER TABLE jobs ADD COLUMN yaml text NOT NULL DEFAULT '';

-- Set where an act on another inquiry changed the evidence of one that had concluded.
-- It decides again, but plans no run until an act of its own clears this.
ALTER TABLE inquiries ADD COLUMN unasked boolean NOT NULL DEFAULT false;
