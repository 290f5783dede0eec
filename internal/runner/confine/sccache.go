package confine

import (
	"net"
	"path/filepath"
	"strconv"

	"bisectd/internal/runner/attempt"
)

// ownSccache returns the variables that give an attempt its own sccache. Its clients find their
// server by a port, and another attempt's server cannot see this one's checkout. Two servers
// must not share a folder either.
func ownSccache(environ attempt.Variables, cache string) (env []string) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil // Nor can sccache listen, then.
	}
	defer listener.Close()
	for name, value := range map[string]string{
		"SCCACHE_SERVER_PORT": strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		"SCCACHE_DIR":         filepath.Join(cache, "sccache"),
	} {
		if environ.Get(name) == "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
