-- +goose Up

-- How a run is kept from the files that other runs left outside their checkouts.
ALTER TABLE runs ADD COLUMN isolation json;
