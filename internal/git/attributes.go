package git

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

var (
	// contentKey matches the settings that decide a checked-out file's bytes.
	contentKey    = regexp.MustCompile(`^(filter\..+|core\.(autocrlf|eol))$`)
	filterCommand = regexp.MustCompile(`^filter\..+\.(smudge|clean|process)$`)
	mergeDriver   = regexp.MustCompile(`^merge\..+\.driver$`)
	shellWord     = regexp.MustCompile(`[^\s"']+`)
)

// asInClone returns a setting's value as it must be to work outside the clone at path.
// A filter runs in the clone, where its keys and scripts are; LFS needs neither. A merge
// driver runs beside the files that it merges, so its script is named in full.
func asInClone(path, key, value string) string {
	switch {
	case filterCommand.MatchString(key) && value != "" && !strings.HasPrefix(key, "filter.lfs."):
		folder := quote(path)
		if !strings.HasSuffix(key, ".process") {
			folder = strings.ReplaceAll(folder, "%", "%%")
		}
		return "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_ALTERNATE_OBJECT_DIRECTORIES; cd " + folder + " || exit; " + value
	case mergeDriver.MatchString(key):
		return shellWord.ReplaceAllStringFunc(value, func(word string) string {
			if info, err := os.Stat(filepath.Join(path, word)); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(word) {
				return word
			}
			return strings.ReplaceAll(quote(filepath.Join(path, word)), "%", "%%")
		})
	}
	return value
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// contentConfig is what a checkout's own git needs to see that filtered files are unchanged.
// No filter is required, so that git still works where the clone is out of reach.
func (s setup) contentConfig() (string, error) {
	content := config.New()
	for _, each := range s.settings {
		if contentKey.MatchString(each.key) && !strings.HasSuffix(each.key, ".required") {
			first, last := strings.Index(each.key, "."), strings.LastIndex(each.key, ".")
			content.SetOption(each.key[:first], each.key[min(first+1, last):last], each.key[last+1:], each.value)
		}
	}
	var text strings.Builder
	err := config.NewEncoder(&text).Encode(content)
	return text.String(), err
}

// withMergeAttributes calls work with a command that merges by the attributes of a
// commit, such as merge=union. git reads them only from a work tree.
func (m *Mirror) withMergeAttributes(ctx context.Context, commit string, work func(command) error) error {
	found, err := m.git(ctx, "grep", "-l", "-z", "--no-color", "-e", "merge", "-e", "binary", commit, "--", ":(glob)**/.gitattributes")
	if exited(err, statusNo) {
		return work(command{})
	} else if err != nil {
		return err
	}
	return m.mirrors.inScratch(func(dir string) error {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer func() { _ = root.Close() }()
		for _, record := range records(found) {
			files, err := m.Files(ctx, commit, strings.TrimPrefix(record, commit+":"))
			if err != nil {
				return err
			}
			for _, file := range files {
				if err := root.MkdirAll(filepath.Dir(file.Path), 0o700); err != nil {
					return err
				}
				if err := root.WriteFile(file.Path, file.Content, 0o600); err != nil {
					return err
				}
			}
		}
		return work(command{dir: dir, env: []string{"GIT_WORK_TREE=" + dir}})
	})
}
