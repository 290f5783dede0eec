package measure

import (
	"strings"
	"testing"
)

func TestMoreWorkIsBetter(t *testing.T) {
	for want, metrics := range map[Direction][]string{
		Lower: {
			"BM_Gemm/64 FLOPS:", "gemm:GFLOPS", "gemm:Mflops", "IPC:", "loop:insn/cycle", "copy:B/cycle", "dhrystone:DMIPS", "speedup:x",
			"opsPerSec:", "cache hit rate:%", "forwarding:Mpps", "tps:", "throughput:widgets", "GFLOPS peak:",
		},
		Higher: {
			"model FLOPs:", "ipc latency:", "ipc_calls:", "IPC:s", "hash:cycles/B", "CPI:", "BenchmarkThroughput:allocs/op",
			"errorsPerSec:", "drops:/s", "hops:", "skips:", "laptops:", "cache miss rate:%",
		},
	} {
		for _, metric := range metrics {
			if name, unit, _ := strings.Cut(metric, ":"); WorseFor(name, UnitOf(unit).Base) != want {
				t.Errorf("%s is not worse when %s", metric, want)
			}
		}
	}
}
