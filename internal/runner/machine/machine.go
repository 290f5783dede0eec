// Package machine describes the one that this process runs on.
package machine

import (
	"cmp"
	"runtime"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"

	"bisectd/internal/runner/attempt"
)

// ImageVariable names the image of a run. bisectd sets it in its pods.
const ImageVariable = "BISECTD_IMAGE"

// This describes the machine, with the image that bisectd's, GitLab's or GitHub's variables name.
func This(getenv func(string) string) attempt.Machine {
	m := lasting()
	m.Image = cmp.Or(getenv(ImageVariable), getenv("CI_JOB_IMAGE"), strings.TrimSpace(getenv("ImageOS")+" "+getenv("ImageVersion")))
	return m
}

// lasting leaves out what cannot be read, since no run depends on it.
var lasting = sync.OnceValue(func() attempt.Machine {
	m := attempt.Machine{CPU: runtime.GOARCH, Cores: runtime.NumCPU()}
	if cores, _ := cpu.Info(); len(cores) > 0 {
		m.CPU = cmp.Or(strings.Join(strings.Fields(cores[0].ModelName), " "), m.CPU)
	}
	kernel, _ := host.KernelVersion()
	system, _, release, _ := host.PlatformInformation()
	m.Kernel, m.System = strings.TrimSpace(runtime.GOOS+" "+kernel), strings.TrimSpace(system+" "+release)
	return m
})
