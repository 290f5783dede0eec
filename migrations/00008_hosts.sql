-- +goose Up

-- Whether a worker takes the local runs of served inquiries.
ALTER TABLE workers ADD COLUMN serves boolean NOT NULL DEFAULT false;

-- Postgres reads no key of a document that holds an escaped NUL anywhere, hence the replace.
ALTER TABLE inquiries
    -- Its runs measure something on the host that makes them, and its job asks for no slots.
    ADD COLUMN measures_alone boolean NOT NULL GENERATED ALWAYS AS (
        runner = 'local' AND pool = ''
        AND coalesce(replace(spec::text, '\u0000', '\u0001')::json ->> 'slots', '1') = '1'
        AND (kind = 'measurement' OR coalesce(replace(spec::text, '\u0000', '\u0001')::json ->> 'metric', '') <> '')) STORED,
    -- A run has shown that the metric does not depend on the clock.
    ADD COLUMN untimed boolean NOT NULL DEFAULT false;
