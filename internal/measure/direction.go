package measure

import (
	"slices"
	"strings"
)

// Direction says which way a metric gets worse.
type Direction string

// The directions.
const (
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// gains holds the last words of names and units of which more is better: work
// for each second, cycle or watt, and the shares of work that went well.
var gains = strings.Split("flops,kflops,mflops,gflops,tflops,pflops,gops,tops,ips,mips,dmips,ipc,gups,teps,mteps,gteps,pps,kpps,mpps,"+
	"qps,rps,tps,tpm,tpmc,iops,fps,speedup,speed up,throughput,goodput,bandwidth,efficiency,accuracy,hit rate,hit ratio,success rate,pass rate,"+
	"per s,per sec,per second,per cycle,per clock,per watt", ",")

// WorseFor returns the direction that a metric's base unit implies: less of a rate
// is worse, and more of anything else. A rate of faults is the exception, and a
// throughput is a rate even where its unit is left out or is not known.
func WorseFor(name, base string) Direction {
	isCost := base == Seconds || base == Bytes || base == Seconds+PerSecond || strings.HasSuffix(base, "/op")
	switch {
	case isCost, mentions(strings.ReplaceAll(name, "Per", " ")+" "+base, "errors", "failures", "timeouts", "dropped", "drops", "retries"):
		return Higher
	case strings.HasSuffix(base, PerSecond), isGain(base), isGain(name) && !strings.Contains(base, "/"):
		return Lower
	case (base == "" || base == "ops") && mentions(name, "throughput", "bandwidth", "qps", "rps", "tps", "iops", "fps", "gflops", "mflops", "tflops"):
		return Lower
	}
	return Higher
}

// separators spells opsPerSec, ops_per_sec and ops/sec alike.
var separators = strings.NewReplacer("Per", " per ", "/", " per ", "_", " ", "-", " ", ")", " ")

func isGain(text string) bool {
	const longestEnd = 24
	// FLOPs is a count of operations, where FLOPS is a rate.
	if text == "" || strings.HasSuffix(text, "FLOPs") {
		return false
	}
	end := strings.TrimSpace(strings.ToLower(separators.Replace(text[max(0, len(text)-longestEnd):])))
	return slices.ContainsFunc(gains, func(gain string) bool {
		before, ok := strings.CutSuffix(end, gain)
		return ok && (before == "" || before[len(before)-1] < 'a')
	})
}

// mentions reports whether the text has one of the words, which are in lower case.
func mentions(text string, words ...string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}
