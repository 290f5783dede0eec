package remote

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"bisectd/internal/runner/attempt"
)

var (
	// systemFiles say which system this is, and which packages it has.
	systemFiles = []string{
		"/etc/os-release", "/etc/ld.so.cache", "/var/lib/dpkg/status", "/lib/apk/db/installed", "/System/Library/CoreServices/SystemVersion.plist",
	}
	// buildVariable matches those that compilers obey without a command's naming them.
	buildVariable = regexp.MustCompile(`^(CC|CXX|FC|\w*FLAGS|CGO_\w+|GO(OS|ARCH|AMD64|ARM|ARM64|EXPERIMENT|TOOLCHAIN)|RUSTUP_TOOLCHAIN|CARGO_PROFILE_\w+|CMAKE_\w+|JAVA_HOME|NODE_ENV|DEVELOPER_DIR)$`)
	word          = regexp.MustCompile(`\w+`)
)

// platform returns a digest of what a build may depend on where it runs: the system, what its processor
// can do, the programs along the PATH, and the variables that compilers obey or that the build's text names.
// It leaves out what differs between the jobs of one CI system, such as the names of folders.
// The job's secrets count too, since a build may hold one in a form that no search finds, as in a jar.
func platform(env attempt.Variables, build string, secrets []string) string {
	sum := sha256.New()
	fmt.Fprintln(sum, runtime.GOOS, runtime.GOARCH, cpu.X86, cpu.ARM64)
	fmt.Fprintf(sum, "%q\n", slices.Sorted(slices.Values(secrets)))
	for _, path := range systemFiles {
		content, _ := os.ReadFile(path) // Each system has only some.
		sum.Write(content)
	}
	for _, folder := range filepath.SplitList(env.Get("PATH")) {
		if !filepath.IsAbs(folder) {
			continue
		}
		programs, _ := os.ReadDir(folder)
		for _, program := range programs {
			if info, err := os.Stat(filepath.Join(folder, program.Name())); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				fmt.Fprintln(sum, program.Name(), info.Size())
			}
		}
	}
	named := slices.DeleteFunc(word.FindAllString(build, -1), func(name string) bool {
		return strings.HasPrefix(name, "BISECTD_") || slices.Contains([]string{"PATH", "PWD", "HOME", "TMPDIR", "HOSTNAME"}, name)
	})
	for _, variable := range slices.Sorted(slices.Values(env)) {
		if name, _, _ := strings.Cut(variable, "="); buildVariable.MatchString(name) || slices.Contains(named, name) {
			fmt.Fprintf(sum, "%q\n", variable)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
