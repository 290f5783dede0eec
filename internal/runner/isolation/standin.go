package isolation

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
)

// A folder's stand-in lies at the folder's own path below some root. It has the same entries but the hidden ones.

// variableFolders returns the folders in which programs keep their files, by the variables that name them.
func variableFolders(env attempt.Variables) map[string]string {
	env = slices.Concat(env, []string{"TMPDIR=" + cmp.Or(env.Get("TMPDIR"), "/tmp")})
	folders := map[string]string{}
	for _, name := range []string{"HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"} {
		if folder := resolve(env.Get(name)); folder != "" {
			folders[name] = folder
		}
	}
	return folders
}

// standInVariables hides paths where nothing can be mounted. It returns variables that lead to stand-ins made of links.
func standInVariables(root string, hidden []string, env attempt.Variables) (variables []string, err error) {
	for name, folder := range variableFolders(env) {
		if holds(folder, hidden) {
			if err := link(root, folder, hidden); err != nil {
				return nil, err
			}
			variables = append(variables, name+"="+filepath.Join(root, folder))
		}
	}
	return variables, nil
}

func holds(folder string, hidden []string) bool {
	return slices.ContainsFunc(hidden, func(path string) bool { return outside.Within(path, folder) })
}

func link(root, path string, hidden []string) error {
	own := filepath.Join(root, path)
	switch {
	case slices.Contains(hidden, path):
		return nil
	case !holds(path, hidden) && filestat.Exists(own):
		return nil
	case !holds(path, hidden):
		return os.Symlink(path, own)
	}
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(path) // What cannot be listed gets no links.
	for _, entry := range entries {
		if err := link(root, filepath.Join(path, entry.Name()), hidden); err != nil {
			return err
		}
	}
	return nil
}

// remade returns the hidden paths that an attempt has made in the stand-ins.
func remade(root string, hidden []string) []string {
	return slices.DeleteFunc(slices.Clone(hidden), func(path string) bool { return !filestat.Exists(filepath.Join(root, path)) })
}
