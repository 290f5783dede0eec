package bumps

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/job/pins"
)

// packageOf returns the package, if any, that a candidate takes from a checkout.
func packageOf(c stages.Candidate) (swap stages.Swap, has bool) {
	if len(c.Dependencies) == 0 || c.Dependencies[0].Bump == "" {
		return swap, false
	}
	return c.Dependencies[0], true
}

// Source returns the project's source, from which a candidate's checkouts get its dependency too.
func Source(source git.Source, spec job.Spec, c stages.Candidate) git.Source {
	if swap, has := packageOf(c); has {
		if source.Dependency = spec.RepoOf(swap.Name); source.Sparse != "" {
			source.Sparse += "/" + git.DependencyFolder + "/\n"
		}
	}
	return source
}

// Amend returns the recipe with the step that gives a candidate its versions of dependencies, if it has any of its own.
func Amend(recipe git.Recipe, spec job.Spec, c stages.Candidate) git.Recipe {
	switch {
	case c.Held != nil:
		recipe.Amend = func(ctx context.Context, d *git.Draft) error { return holdBack(ctx, d, *c.Held) }
	case len(c.Dependencies) > 0:
		recipe.Amend = func(ctx context.Context, d *git.Draft) error { return swapIn(ctx, d, spec, c.Commit, c.Dependencies) }
	}
	return recipe
}

func holdBack(ctx context.Context, d *git.Draft, held stages.Held) error {
	c, err := read(ctx, d.Mirror, held.Commit)
	if err != nil {
		return err
	}
	for _, change := range c.changes {
		err := rewrite(ctx, d, change.Path, func(now []byte) ([]byte, error) {
			return pins.HoldBack(change, now, c.bumps[min(held.Kept, len(c.bumps)):])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// rewrite changes a file if it is there. One that cannot be changed makes the tree untestable.
func rewrite(ctx context.Context, d *git.Draft, file string, change func([]byte) ([]byte, error)) error {
	return d.Rewrite(ctx, file, func(content []byte) (_ []byte, err error) {
		if content == nil {
			return nil, nil
		}
		if content, err = change(content); err != nil {
			return nil, &git.ConflictError{Reason: fmt.Sprintf("%s cannot be changed: %s", file, said(err))}
		}
		return content, nil
	})
}

// swapIn gives the tree of a commit the first dependency, which gets the others in turn.
func swapIn(ctx context.Context, d *git.Draft, spec job.Spec, parent string, swaps []stages.Swap) error {
	swap := swaps[0]
	if len(swaps) == 1 && swap.Bump == "" {
		return d.Link(ctx, swap.Name, swap.Commit)
	}
	inner, err := open(ctx, d.Mirror, spec, parent, swap)
	if err != nil {
		return err
	}
	commit, err := inner.Amended(ctx, swap.Commit, func(dependency *git.Draft) (err error) {
		if len(swaps) > 1 {
			err = swapIn(ctx, dependency, spec, swap.Commit, swaps[1:])
		}
		if err == nil && swap.Bump != "" {
			err = redirect(ctx, d, dependency, spec, swap)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case swap.Bump == "":
		return d.Link(ctx, swap.Name, commit)
	}
	return d.AddDependency(ctx, commit)
}

// redirect has the project take a package from the dependency's checkout, where editing its files can do that.
func redirect(ctx context.Context, project, dependency *git.Draft, spec job.Spec, swap stages.Swap) error {
	c, err := read(ctx, project.Mirror, swap.Bump)
	for _, b := range c.bumps {
		// A job's own command may add a patch, and Cargo refuses a second.
		if err == nil && b.Is(swap.Name) && (b.Kind == pins.NPM || b.Kind == pins.Cargo && !hasUse(spec)) {
			err = redirectPackage(ctx, project, dependency, c, b, swap.Commit)
		}
	}
	if err != nil {
		return err
	}
	return replaceModules(ctx, project, dependency, c, swap)
}

func redirectPackage(ctx context.Context, project, dependency *git.Draft, c commit, b pins.Bump, at string) error {
	manifests, err := dependency.Named(ctx, at, b.Kind.Manifest())
	found := slices.IndexFunc(manifests, func(f git.File) bool { return b.DeclaredIn(f.Content) })
	if err != nil || found < 0 {
		return err
	}
	own := manifests[found]
	content := func(file string) (content []byte) {
		err = cmp.Or(err, project.Rewrite(ctx, file, func(now []byte) ([]byte, error) { content = now; return now, nil }))
		return content
	}
	for _, lock := range c.changes {
		if !slices.Contains(b.Files, lock.Path) {
			continue
		}
		r, failure := b.Redirect(lock, content, pins.Checkout{Folder: path.Join(git.DependencyFolder, path.Dir(own.Path)), Manifest: own.Content})
		for file, edited := range r.Project {
			err = cmp.Or(err, rewrite(ctx, project, file, func([]byte) ([]byte, error) { return edited, nil }))
		}
		err = cmp.Or(err, rewrite(ctx, dependency, own.Path, func([]byte) ([]byte, error) { return r.Manifest, failure }))
	}
	return err
}

// replaceModules has the project take from the dependency's checkout all the Go modules there that were bumped together.
func replaceModules(ctx context.Context, project, dependency *git.Draft, c commit, swap stages.Swap) (err error) {
	goMod := func(folder string) []byte {
		files, failure := dependency.Files(ctx, swap.Commit, path.Join(folder, "go.mod"))
		if err = cmp.Or(err, failure); len(files) != 1 {
			return nil
		}
		return files[0].Content
	}
	folders := map[string]string{}
	var files []string
	for _, b := range slices.DeleteFunc(c.bumps, func(b pins.Bump) bool { return b.Kind != pins.Go }) {
		for _, p := range []pins.Pin{b.From, b.To} {
			folder, declared := p.ModuleFolder(goMod)
			if !declared && !b.IsRootOf(swap.Name) {
				continue
			}
			folders[p.Name], files = path.Join(git.DependencyFolder, folder), append(files, b.Files...)
			// Go takes no folder without one, and a repository may be older than modules.
			err = cmp.Or(err, dependency.Rewrite(ctx, path.Join(folder, "go.mod"), func(own []byte) ([]byte, error) {
				if own == nil {
					own = fmt.Appendf(nil, "module %q\n", p.Name)
				}
				return own, nil
			}))
		}
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		err = cmp.Or(err, rewrite(ctx, project, file, func(content []byte) ([]byte, error) { return pins.ReplaceModules(file, content, folders) }))
	}
	return err
}
