package inquiries

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// pinSparse fixes which files are checked out: the job's folders or patterns, or else what
// the user's clone has. The files that the job carries or starts are always among them.
func (p *preparation) pinSparse(ctx context.Context, older, newer string) (err error) {
	sparse, folders := git.Sparse(p.Spec.SparsePatterns), p.Spec.SparseFolders()
	switch {
	case slices.Contains(folders, "."):
		sparse = ""
	case len(folders) > 0:
		sparse, err = git.Cone(folders), p.checkFolders(ctx, folders, older, newer)
	case sparse == "" && !p.Spec.PlainOnly():
		sparse, err = p.mirror.OwnSparse(ctx)
	}
	if err != nil || sparse == "" {
		p.Spec.SparsePatterns = ""
		return err
	}
	var needed []string
	for _, file := range p.Spec.Files {
		if file.Role != job.Patch {
			needed = append(needed, path.Clean(file.Path))
		}
	}
	for _, name := range uncarried(p.Spec, p.Spec.Files) {
		if ends, err := p.countEnds(ctx, older, newer, name); err != nil {
			return err
		} else if ends > 0 {
			needed = append(needed, name)
		}
	}
	p.Spec.SparsePatterns = string(sparse.With(needed))
	return nil
}

func (p *preparation) checkFolders(ctx context.Context, folders []string, older, newer string) error {
	for _, folder := range folders {
		found, err := p.mirror.MayHave(ctx, newer, folder)
		if err == nil && !found {
			found, err = p.mirror.MayHave(ctx, older, folder)
		}
		if err != nil {
			return err
		}
		if !found {
			return refusal.Invalid("sparse", "sparse %q is no folder of commit %s; write its path from the repository's root, without wildcards", folder, plain.Short(newer))
		}
	}
	return nil
}

func (s *snapshot) sparseNotes() []string {
	if s.Spec.SparsePatterns == "" || len(s.Spec.Sparse) > 0 {
		return nil
	}
	return []string{"The checkouts were sparse, as the clone is. To check out all files, give --sparse ."}
}

// aboutToRunFilesAlone says that a step plans the first runs, of ends that differ to them only by their files.
func (s *snapshot) aboutToRunFilesAlone(step store.Step) bool {
	commands := strings.Join(slices.Concat(s.Spec.Command, []string{s.Spec.Build, s.Spec.Setup}), " ")
	for _, file := range s.Spec.Files {
		commands += string(file.Content)
	}
	return step.State == record.Running && s.made()+len(s.inFlight()) == 0 && s.Spec.Widen == 0 &&
		!s.good.Varies() && !s.bad.Varies() && !strings.Contains(commands, "BISECTD_COMMIT")
}

// checkSparse says what two ends that seem alike differ in that no run has seen. If that is all, they are not
// cleared, and where that is known from the start, not run either.
func (e *Coordinator) checkSparse(ctx context.Context, s *snapshot, step *store.Step) error {
	if s.Spec.SparsePatterns == "" || !cleared(*step) && !s.aboutToRunFilesAlone(*step) {
		return nil
	}
	mirror, err := e.Mirror(ctx, s.Spec)
	if err != nil {
		return err
	}
	ends := []record.CandidateTree{s.good, s.bad}
	if widened := step.Standing.Widened; widened != nil && widened.Commits > 0 {
		ends[0].Commit, ends[1].Commit = s.Spec.Ends(s.good.Commit, s.bad.Commit)
		ends[0].Commit = widened.Commit
	}
	spec := s.Spec
	if spec.Files, err = e.Store.Files(ctx, s.ConditionsID); err != nil {
		return err
	}
	for i := range ends { // Another server may have made their trees.
		if ends[i], err = assemble(ctx, mirror, spec, ends[i]); err != nil || ends[i].Conflict != "" {
			return err
		}
	}
	differing, err := mirror.Differing(ctx, ends[0].Tree, ends[1].Tree)
	hidden := slices.DeleteFunc(slices.Clone(differing), git.Sparse(s.Spec.SparsePatterns).Shows())
	if err != nil || len(hidden) == 0 {
		return err
	}
	if len(hidden) == len(differing) {
		withhold(step, record.State(bisect.Inconclusive), "The ends differ only in files that the sparse checkout leaves out, so no run can test what changed.")
		if step.Next = nil; step.Standing.Bisection != nil {
			step.Standing.Bisection.Range = nil
		}
	} else if !cleared(*step) {
		return nil
	}
	step.Standing.Notes = append(step.Standing.Notes, fmt.Sprintf(
		"The sparse checkout left out %d of the %d files in which the ends differ, so those were not tested: %s. Add their folders with --sparse, or give --sparse . for all.",
		len(hidden), len(differing), plain.Line(firstFew(hidden))))
	return nil
}
