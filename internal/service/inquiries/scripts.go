package inquiries

import (
	"cmp"
	"context"
	"path"
	"slices"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// scripts returns the files to put on candidates that lack them. It leaves out
// what is part of the code under test: files that every commit has, and data
// that came or went within the range.
func (p *preparation) scripts(ctx context.Context, older, newer string) ([]job.File, error) {
	var files []job.File
	for _, file := range p.Spec.Files {
		if file.Role != job.Script {
			continue
		}
		ends, err := p.countEnds(ctx, older, newer, file.Path)
		carried := ends == 0 || p.Spec.Executes(file)
		if err == nil && carried && ends == 2 {
			carried, err = p.lackedBetween(ctx, file.Path)
		}
		if err != nil {
			return nil, err
		}
		if carried {
			files = append(files, file)
		}
	}
	unsent, err := p.unsentScripts(ctx, older, newer)
	return append(files, unsent...), err
}

// unsentScripts takes from the newer end what the job starts, the caller has not
// sent, and only commits between the ends lack. Those would exit 127, and be blamed.
func (p *preparation) unsentScripts(ctx context.Context, older, newer string) ([]job.File, error) {
	var files []job.File
	for _, name := range uncarried(p.Spec, p.Spec.Files) {
		ends, err := p.countEnds(ctx, older, newer, name)
		var lacked bool
		if ends == 2 {
			lacked, err = p.lackedBetween(ctx, name)
		}
		var committed []git.File
		if lacked {
			committed, err = p.mirror.Files(ctx, newer, name)
		}
		if err != nil {
			return nil, err
		}
		// A folder that has a program's name is not that program.
		if len(committed) == 1 && committed[0].Path == name {
			files = append(files, job.File{Role: job.Script, Path: name, Mode: committed[0].Mode, Content: committed[0].Content})
		}
	}
	return files, nil
}

// countEnds counts the ends that have a path.
func (p *preparation) countEnds(ctx context.Context, older, newer, name string) (ends int, err error) {
	for _, end := range []string{older, newer} {
		has, failure := p.mirror.Has(ctx, end, name)
		if err = cmp.Or(err, failure); has {
			ends++
		}
	}
	return ends, err
}

// lackedBetween says that a commit which a bisection may run lacks a file that both ends have.
func (p *preparation) lackedBetween(ctx context.Context, name string) (bool, error) {
	if p.History == nil {
		return false, nil
	}
	line := p.History.Main.Commits
	return p.mirror.ComesOrGoes(ctx, line[0], line[len(line)-1], name)
}

// checkScripts refuses to widen a range to commits that lack a script which
// its conditions do not carry, since those cannot change.
func (a *act) checkScripts(ctx context.Context, mirror *git.Mirror, oldest, oldestSoFar string) error {
	carried, err := a.coordinator.Store.Files(ctx, a.inquiry.ConditionsID)
	if err != nil {
		return err
	}
	for _, name := range uncarried(a.inquiry.Spec, carried) {
		committed, err := mirror.Has(ctx, oldestSoFar, name)
		var lacked bool
		if committed {
			lacked, err = mirror.ComesOrGoes(ctx, oldest, oldestSoFar, name)
		}
		if lacked {
			err = refusal.Conflict("commits further back lack %s, which this bisection does not carry; start a new one with --widen, or from an older commit", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// uncarried returns the paths in a checkout that a job starts, and that are not among the files.
func uncarried(spec job.Spec, files []job.File) []string {
	var names []string
	for _, word := range spec.Started() {
		name, outside := git.CleanPath(word)
		if outside == nil && !slices.Contains(names, name) && !slices.ContainsFunc(files, func(f job.File) bool { return path.Clean(f.Path) == name }) {
			names = append(names, name)
		}
	}
	return names
}
