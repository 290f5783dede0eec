package main

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"bisectd/internal/runner/confine"
)

// confinementGaps says what a server's local runs can still reach.
func confinementGaps(policy *confine.Policy, databaseURL string) []string {
	gaps := policy.Gaps()
	hasPassword := strings.Contains(databaseURL, "password=")
	if parsed, err := url.Parse(databaseURL); err == nil && !hasPassword {
		_, hasPassword = parsed.User.Password()
	}
	if hasPassword && onACommandLine(databaseURL) {
		gaps = append(gaps, "local runs can read the database's password on the command line of another process; give the URL in BISECTD_DATABASE_URL")
	}
	return gaps
}

// statArgumentsStart is the place of arg_start in /proc/PID/stat, counted from the field after the name.
const statArgumentsStart = 45

// blankArgument takes a text out of this process's command line, which every
// process can read, and returns a copy: the text itself may be part of that line.
func blankArgument(text string) string {
	text = strings.Clone(text)
	line, _ := os.ReadFile("/proc/self/cmdline")
	stat, _ := os.ReadFile("/proc/self/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	at := bytes.Index(line, []byte(text))
	if text == "" || at < 0 || len(fields) <= statArgumentsStart {
		return text
	}
	start, _ := strconv.ParseInt(fields[statArgumentsStart], 10, 64)
	if memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0); err == nil {
		defer memory.Close()
		_, _ = memory.WriteAt(bytes.Repeat([]byte("*"), len(text)), start+int64(at)) // onACommandLine shows a failure
	}
	return text
}

// onACommandLine says that some process shows a text, as one that started this one may.
func onACommandLine(text string) bool {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(text)) {
			return true
		}
	}
	return false
}
