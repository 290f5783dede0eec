package isolation

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/keeper"
	"bisectd/internal/runner/outside"
)

// Where no program can be traced, a survey lists what was written during the job's earlier attempts, in the
// folders in which programs keep their files. Other programs write there too. So a file that a variable leads to is
// the job's only once a run without it makes it again, and one at a fixed path only if this attempt reads it.

// deepest reaches a file in ~/.local/share/APP/FOLDER.
const deepest = 5

// fixedFolders are those that programs name outright.
var fixedFolders = []string{"/tmp", "/var/tmp"}

// ownName matches bisectd's data folder, and what it keeps among the temporary files.
var ownName = regexp.MustCompile(`^(bisectd($|-)|\.slot-)`)

type survey struct {
	*trace
	inBuild bool
	// byVariable holds the files that a stand-in can hide, those that the first attempt made first.
	byVariable []string
	// unread holds those at fixed paths, with the time of reading that each had before the attempt.
	unread map[string]time.Time
}

func newSurvey(t *trace, env attempt.Variables, inBuild bool) *survey {
	s := &survey{trace: t, inBuild: inBuild, unread: map[string]time.Time{}}
	if len(t.earlier) == 0 {
		return s
	}
	made := map[string]time.Time{}
	for _, folder := range slices.Compact(slices.Sorted(maps.Values(variableFolders(env)))) {
		for _, path := range s.writtenIn(folder) {
			if made[path] = born(path); !s.inEarlierRun(made[path]) {
				made[path] = time.Now()
			}
			s.byVariable = append(s.byVariable, path)
		}
	}
	slices.SortStableFunc(s.byVariable, func(a, b string) int { return made[a].Compare(made[b]) })
	for _, folder := range fixedFolders {
		for _, path := range s.writtenIn(resolve(folder)) {
			if times, _ := filestat.Of(path); times.Regular && s.isTemporary(path) {
				s.note(path, 0, attempt.Command)
				_ = os.Chtimes(path, times.Unread(), time.Time{})
				times, _ = filestat.Of(path)
				s.unread[path] = times.Read
			}
		}
	}
	return s
}

// writtenIn returns the files below a folder that were written during an earlier attempt, and the folders that were made then.
func (s *survey) writtenIn(root string) (paths []string) {
	if root == "" {
		return nil
	}
	visited := 0
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if visited++; visited > mostTraced {
			return fs.SkipAll
		}
		if err != nil || path == root {
			return nil
		}
		if s.isOwn(path) || ownName.MatchString(entry.Name()) || harmless.MatchString(path) || entry.IsDir() && s.holdsDocuments(path) {
			return skip(entry)
		}
		info, err := entry.Info()
		if err == nil && s.inEarlierRun(info.ModTime()) && (info.Mode().IsRegular() || info.IsDir() && s.inEarlierRun(born(path)) && !s.isWide(path)) {
			paths = append(paths, path)
		}
		if strings.Count(path[len(root):], "/") >= deepest {
			return skip(entry)
		}
		return nil
	})
	return paths
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// holdsDocuments says that a folder is the user's own. macOS would ask before some of those are listed.
func (s *survey) holdsDocuments(folder string) bool {
	name, err := filepath.Rel(s.home, folder)
	if err != nil || !filepath.IsLocal(name) || strings.HasPrefix(name, ".") || s.isTemporary(folder) || s.inEarlierRun(born(folder)) {
		return false
	}
	return name != "Library" && !outside.Within(name, "Library/Caches")
}

// leftovers is asked after the attempt.
func (s *survey) leftovers() []attempt.Leftover {
	for path, before := range s.unread {
		if now, _ := filestat.Of(path); now.Read.After(before) {
			s.note(path, keeper.Reads, attempt.Command)
		}
	}
	found := s.trace.leftovers()
	for _, path := range s.byVariable {
		found = withLeftover(found, attempt.Leftover{Path: s.withNewFolders(path), Sign: attempt.AmongTemporaries})
	}
	for i := range found {
		found[i].InBuild = s.inBuild // Any phase may have used it.
	}
	return found
}
