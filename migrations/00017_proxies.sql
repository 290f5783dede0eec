-- +goose Up

-- A proxy's search is a bisection of its own, which stops and goes on with the one that it searches for.
ALTER TABLE inquiries ADD COLUMN proxy_of bigint REFERENCES inquiries;
CREATE UNIQUE INDEX inquiries_by_proxy_of ON inquiries (proxy_of) WHERE proxy_of IS NOT NULL;
