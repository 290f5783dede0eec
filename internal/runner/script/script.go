// Package script finds what may be paths in commands, and in the scripts that
// they name. It knows no language, so it errs towards finding too many.
package script

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	// maxBytes is the size past which a file is no script.
	maxBytes = 256 << 10
	// mostSearched bounds how many scripts are searched for further ones.
	mostSearched = 8
)

var (
	word = regexp.MustCompile("(>*)[\\s\"']*([^\\s\"'`=:;,()\\[\\]<>|&]+)")
	// innerQuote stands within a path, as in "$OUT"/app.
	innerQuote   = regexp.MustCompile(`(\$\{?\w+\}?)["']+(/)|(/)["']+(\$)`)
	defaultValue = regexp.MustCompile(`\$\{(\w+):-([^{}]*)\}`)
	makeVariable = regexp.MustCompile(`\$\(([A-Z_]+)\)`)
	scriptName   = regexp.MustCompile(`(\.(sh|bash|py|[cm]?js|ts|rb|pl|lua|php|go|mk)|[Mm]akefile)$`)
)

// Word is what may be a path. Its variables are written as a shell has them.
type Word struct {
	Text string
	// Redirection is > or >> where the word is the target of one.
	Redirection string
}

// Words splits a text.
func Words(text string) (words []Word) {
	text = defaultValue.ReplaceAllString(text, "$2 $${$1}")
	text = makeVariable.ReplaceAllString(text, "$${$1}")
	for _, match := range word.FindAllStringSubmatch(innerQuote.ReplaceAllString(text, "$1$2$3$4"), -1) {
		words = append(words, Word{match[2], match[1]})
	}
	return words
}

// Read returns the script that a word names from a folder, or nothing if it names none.
func Read(folder, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(folder, name)
	}
	// Files below /proc have no size, and reading one may block.
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxBytes {
		return ""
	}
	content, _ := os.ReadFile(name)
	if !bytes.HasPrefix(content, []byte("#!")) && !scriptName.MatchString(name) {
		return ""
	}
	return string(content)
}

// Whole returns commands that run in a folder, followed by the scripts that they name, and that those name.
func Whole(folder string, commands ...string) string {
	texts, seen := []string{strings.Join(commands, "\n")}, map[string]bool{}
	for i := 0; i < min(len(texts), mostSearched); i++ {
		for _, w := range Words(texts[i]) {
			name := w.Text
			if name == "make" {
				name = "Makefile"
			}
			if seen[name] || !strings.ContainsAny(name, "./") && !scriptName.MatchString(name) {
				continue
			}
			seen[name] = true
			if text := Read(folder, name); text != "" {
				texts = append(texts, text)
			}
		}
	}
	return strings.Join(texts, "\n")
}
