package quantity

import (
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

func TestMoreWorkIsBetter(t *testing.T) {
	for want, metrics := range map[bisect.Direction][]string{
		bisect.Lower: {
			"BM_Gemm/64 FLOPS:", "gemm:GFLOPS", "gemm:Mflops", "IPC:", "loop:insn/cycle", "copy:B/cycle", "dhrystone:DMIPS", "speedup:x",
			"opsPerSec:", "cache hit rate:%", "forwarding:Mpps", "tps:", "throughput:widgets", "GFLOPS peak:",
		},
		bisect.Higher: {
			"model FLOPs:", "ipc latency:", "ipc_calls:", "IPC:s", "hash:cycles/B", "CPI:", "BenchmarkThroughput:allocs/op",
			"errorsPerSec:", "drops:/s", "hops:", "skips:", "laptops:", "cache miss rate:%",
		},
	} {
		for _, metric := range metrics {
			if name, unit, _ := strings.Cut(metric, ":"); Worse(name, Of(unit).Base) != want {
				t.Errorf("%s is not worse when %s", metric, want)
			}
		}
	}
}
