package leftover

import (
	"path/filepath"
	"regexp"
	"strings"

	"bisectd/internal/runner/filestat"
)

var (
	shellName       = regexp.MustCompile(`^((ba|da|k|z)?sh|source|\.)$`)
	shellLine       = regexp.MustCompile(`^#![^\n]*[/ ](ba|da|k|z)?sh\b`)
	interpreterName = regexp.MustCompile(`^(python[\d.]*|node|ruby|perl|php)$`)
	inlineFlag      = regexp.MustCompile(`^-[a-z]*[ce]$`)

	// readsNothing matches the commands whose words are no sources.
	readsNothing = regexp.MustCompile(`^(echo|printf|exit|return|true|false|:|\[|test|mkdir|rm|touch|chmod|set|sleep|curl|wget|apt|apt-get|brew)$`)
	// readsProject matches the commands that build whatever lies in their folder.
	readsProject = regexp.MustCompile(`^(ninja|mvnw?|gradlew?|bazel|sbt|meson|configure)( |$)|^(go|cargo|zig|swift|dotnet|stack|cabal) (build|test|publish)\b|` +
		`^(go|cargo) install( [^@]*)? (\.|--path)|^go install$|^(npm|yarn|pnpm) (run|build|pack)\b|setup\.py`)
	// together gives, for a compiler's source, the kinds of file beside it that go into the program too.
	together = map[string]string{
		".c": "h", ".cc": "{h,hh,hpp}", ".cpp": "{h,hh,hpp}", ".cxx": "{h,hh,hpp}", ".rs": "rs", ".java": "java", ".ts": "ts", ".zig": "zig", ".hs": "hs",
	}
)

// compiles notes what a command reads of the checkout, as the sources of the paths that are missing.
func (s shell) compiles(words []string) {
	program := filepath.Base(words[0])
	if len(s.missing) == 0 || readsNothing.MatchString(program) {
		return
	}
	if readsProject.MatchString(strings.Join(append([]string{program}, words[1:]...), " ")) {
		s.reads(".")
	}
	for i, word := range words {
		if _, value, joined := strings.Cut(word, "="); joined {
			word = value
		}
		if i > 0 || strings.Contains(word, "/") {
			s.reads(strings.TrimPrefix(word, "-I"))
		}
	}
}

// reads notes a word, if it names something in the checkout.
func (s shell) reads(word string) {
	if word == "" || len(s.missing) == 0 {
		return
	}
	path := s.absolute(strings.TrimSuffix(word, "..."))
	name, err := filepath.Rel(s.checkout, path)
	if err != nil || !filepath.IsLocal(name) || !filestat.Exists(path) && !strings.Contains(word, "*") {
		return
	}
	sources := []string{name}
	if kinds := together[filepath.Ext(name)]; kinds != "" {
		sources = append(sources, filepath.Join(filepath.Dir(name), "**", "*."+kinds))
	}
	for _, missing := range s.missing {
		s.sources[missing] = append(s.sources[missing], sources...)
	}
}
