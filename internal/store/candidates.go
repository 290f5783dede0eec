package store

import (
	"context"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/record"
)

const candidateColumns = `c.id, c.commit_hash, c.onto, c.reverts, c.patch, c.tree, c.unapplied, c.conflict, c.variation`

func candidateFields(c *record.CandidateTree) []any {
	return []any{&c.ID, &c.Commit, &c.Onto, &c.Reverts, &c.Patch, &c.Tree, &c.Unapplied, &c.Conflict, &c.Variation}
}

// saveConditions returns the id of these conditions, which it adds if they are new.
func saveConditions(ctx context.Context, q querier, conditions job.Conditions, files []job.File) (id int64, err error) {
	// The update changes nothing; it makes a row that is there return its id.
	err = q.QueryRow(ctx, `
		INSERT INTO conditions (hash, document, files) VALUES ($1, $2, $3)
		ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash RETURNING id`,
		conditions.Hash(), conditions, array(files)).Scan(&id)
	return id, err
}

// Files returns the scripts, overlays and patches of some conditions.
func (s *Store) Files(ctx context.Context, conditions int64) (files []job.File, err error) {
	err = s.pool.QueryRow(ctx, `SELECT files FROM conditions WHERE id = $1`, conditions).Scan(&files)
	return files, err
}

// Conditions returns their document, which names their files without the content.
func (s *Store) Conditions(ctx context.Context, id int64) (conditions job.Conditions, err error) {
	err = s.pool.QueryRow(ctx, `SELECT document FROM conditions WHERE id = $1`, id).Scan(&conditions)
	return conditions, err
}

// saveCandidate returns the id of a candidate, which it adds if it is new.
func saveCandidate(ctx context.Context, q querier, conditions int64, c record.CandidateTree) (id int64, err error) {
	if c.ID != 0 {
		return c.ID, nil
	}
	// The tree is part of the key, so that two versions of git that merge
	// differently never share a candidate.
	key := job.Digest(slices.Concat([]byte(c.Key()+" "+c.Tree+" "), c.Patch))
	err = q.QueryRow(ctx, `
		INSERT INTO candidates (conditions_id, key, commit_hash, onto, reverts, patch, tree, unapplied, conflict, variation)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (conditions_id, key) DO UPDATE SET key = excluded.key RETURNING id`,
		conditions, key, c.Commit, array(c.Onto), array(c.Reverts), c.Patch, c.Tree, array(c.Unapplied), storable(c.Conflict), c.Variation).Scan(&id)
	return id, err
}

// SaveConflict records that a candidate's tree cannot be made.
func (s *Store) SaveConflict(ctx context.Context, conditions int64, c record.CandidateTree) error {
	_, err := saveCandidate(ctx, s.pool, conditions, c)
	return err
}

// Conflicts returns, by key, why each conflicting candidate has no tree.
func (s *Store) Conflicts(ctx context.Context, conditions int64) (map[string]string, error) {
	candidates, err := collect(ctx, s.pool, candidateFields,
		`SELECT `+candidateColumns+` FROM candidates c WHERE conditions_id = $1 AND conflict <> ''`, conditions)
	conflicts := map[string]string{}
	for _, c := range candidates {
		conflicts[c.Key()] = c.Conflict
	}
	return conflicts, err
}

// Candidates returns the candidates with these ids, in that order.
func (s *Store) Candidates(ctx context.Context, ids []int64) ([]record.CandidateTree, error) {
	return collect(ctx, s.pool, candidateFields, `
		SELECT `+candidateColumns+` FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, position)
		JOIN candidates c USING (id) ORDER BY position`, ids)
}
