package executor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The exit codes that a shell gives for a command that it cannot start.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// defaultPath is searched where an attempt has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// unstartable says why a command cannot be started.
type unstartable struct {
	exitCode int
	reason   string
}

// lookUp finds a program as a shell in dir with that PATH would.
func lookUp(name, dir, searchPath string) (string, *unstartable) {
	if strings.Contains(name, "/") {
		path := resolve(dir, name)
		return path, checkProgram(name, path)
	}
	problem := &unstartable{exitNotFound, name + ": command not found on the PATH"}
	if strings.ContainsAny(name, " \t") {
		problem.reason += "; give the command and its arguments as separate words, or run it with sh -c"
	} else if info, err := os.Stat(resolve(dir, name)); err == nil && !info.IsDir() {
		problem.reason += "; for the file in the checkout, write ./" + name
	}
	for _, folder := range filepath.SplitList(searchPath) {
		path := resolve(dir, filepath.Join(folder, name))
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if problem = checkProgram(path, path); problem == nil {
			return path, nil
		}
	}
	return "", problem
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path // not cleaned: ".." may follow a link
}

func checkProgram(name, path string) *unstartable {
	info, err := os.Stat(path)
	switch {
	case os.IsPermission(err):
		return &unstartable{exitNotExecutable, name + ": permission denied"}
	case err != nil:
		return &unstartable{exitNotFound, name + ": no such file"}
	case info.IsDir():
		return &unstartable{exitNotExecutable, name + ": is a folder, not a program"}
	case unix.Access(path, unix.X_OK) != nil:
		return &unstartable{exitNotExecutable, name + ": not executable; chmod +x it, or name its interpreter first"}
	}
	return checkInterpreter(name, path)
}

// checkInterpreter explains a bad #! line, for which a shell says that the script itself is missing.
func checkInterpreter(name, path string) *unstartable {
	f, err := openRegular(os.OpenFile, path)
	if err != nil {
		return nil // a program need not be readable
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := f.Read(head)
	line, _, whole := bytes.Cut(head[:n], []byte("\n"))
	line, script := bytes.CutPrefix(line, []byte("#!"))
	words := strings.Fields(string(line))
	if !script || !whole || len(words) == 0 {
		return nil
	}
	// After an interpreter's own argument, a carriage return may do no harm.
	if bytes.HasSuffix(line, []byte("\r")) && (len(words) == 1 || len(words) == 2 && filepath.Base(words[0]) == "env") {
		return &unstartable{exitNotExecutable, name + ": its #! line ends in a carriage return; save it with Unix line ends"}
	}
	if _, err := os.Stat(words[0]); filepath.IsAbs(words[0]) && os.IsNotExist(err) {
		return &unstartable{exitNotFound, fmt.Sprintf("%s: its interpreter %s does not exist", name, words[0])}
	}
	return nil
}
