-- +goose Up

-- What is known of a comparison's B beside its commit: its patch's name, or its pull request.
ALTER TABLE inquiries ADD COLUMN proposal json NOT NULL DEFAULT '{}';

-- An answer on a forge. A row is marked pending with the decision that changes the answer, and is posted afterwards.
CREATE TABLE posts (
    inquiry_id bigint PRIMARY KEY REFERENCES inquiries,
    -- Marks its comments; unique across databases.
    name       uuid NOT NULL DEFAULT gen_random_uuid(),
    -- The repository's web page. The posts of one take turns.
    project    text NOT NULL,
    served     boolean NOT NULL,
    concluded  boolean NOT NULL,
    -- Raised when the answer changes, so that a try under way does not settle the new one.
    revision   bigint NOT NULL DEFAULT 1,
    changed_at timestamptz NOT NULL DEFAULT now(),
    -- The comments and statuses that it has written, or was about to.
    places     json NOT NULL DEFAULT '[]',
    state      text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'abandoned')),
    tries      integer NOT NULL DEFAULT 0,
    due_at     timestamptz NOT NULL DEFAULT now(),
    -- Why the last try failed, or why there was nowhere to post.
    remark     text NOT NULL DEFAULT '',
    -- Each claim raises the epoch, and a write with an old one is refused.
    epoch      bigint NOT NULL DEFAULT 0,
    held_until timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX posts_pending ON posts (due_at) WHERE state = 'pending';
