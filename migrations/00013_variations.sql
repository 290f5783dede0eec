-- +goose Up

-- What sets a candidate apart beyond its commits, such as its settings.
ALTER TABLE candidates ADD COLUMN variation jsonb NOT NULL DEFAULT '{}';

-- The sides of a comparison are told apart by their candidates, so one of a commit with itself
-- gets a twin as side B.
WITH twins AS (
    INSERT INTO candidates (conditions_id, key, commit_hash, onto, reverts, patch, tree, unapplied, conflict, variation)
    SELECT conditions_id, 'twin of ' || id, commit_hash, onto, reverts, patch, tree, unapplied, conflict, '{"twin": true}'
    FROM candidates WHERE id IN (SELECT sides[1] FROM inquiries WHERE kind = 'comparison' AND sides[1] = sides[2])
    RETURNING id, key)
UPDATE inquiries SET sides[2] = twins.id FROM twins
WHERE kind = 'comparison' AND sides[1] = sides[2] AND twins.key = 'twin of ' || sides[1];
