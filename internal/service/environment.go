package service

import (
	"path"
	"slices"
	"strings"

	"bisectd/internal/refusal"
	"bisectd/internal/runner/machine"
)

// inherited lists the variables that say where tools are, and how the machine is set up.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*_HOME",
	"LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CC", "CXX", "SDKROOT", "DEVELOPER_DIR",
	"GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "GOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB",
	"CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "NODE_PATH",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	machine.ImageVariable, "CI_JOB_IMAGE", "ImageOS", "ImageVersion",
}

// RunEnvironment returns what a server's runs inherit of its environment: the
// variables that locate tools, unless one holds a URL with a password, and those
// whose names fit a further pattern. Anything else may be a secret of the server or of another job.
func RunEnvironment(environ, further []string) ([]string, error) {
	for _, pattern := range further {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "=") {
			return nil, refusal.Invalid("inherit", "--inherit cannot be %q; give a variable's name, or a pattern such as 'AWS_*'", pattern)
		}
	}
	kept := []string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		fits := func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		}
		withPassword := strings.Contains(value, "://") && strings.Contains(value, "@")
		if slices.ContainsFunc(inherited, fits) && !withPassword || slices.ContainsFunc(further, fits) && !isServersOwn(name) {
			kept = append(kept, variable)
		}
	}
	return kept, nil
}

// isServersOwn says that a variable is one by which bisectd reaches its database, or lets callers in.
func isServersOwn(name string) bool {
	return strings.HasPrefix(name, "BISECTD_") || strings.HasPrefix(name, "PG")
}
