-- +goose Up

-- The time after which a run's command is cut short, if it is not 0.
ALTER TABLE runs ADD COLUMN cut_after interval NOT NULL DEFAULT '0';
-- Where a run of the manual runner is checked out. While it is set, the run waits for a person, and no worker claims it.
ALTER TABLE runs ADD COLUMN folder text NOT NULL DEFAULT '';
