package demo

import "context"

// source is where the case and its measurements were published.
const source = "https://github.com/kubernetes/kubernetes/issues/60589"

// Introduction says what the first half is, and what in it is real.
const Introduction = `This is a replay of ` + source + `,
in which pod start-up on 5,000 nodes got slower somewhere in 442 commits.

  measured  Every latency below is one of the 36 that the people in that issue
            measured, at 22 commits. The places of the pull requests are real.
  modelled  The commits are stand-ins, and a run draws at random from the values
            measured on its commit's level.

As then, an older regression (PR 58645) is reverted on every candidate, and a
slowdown that was later reverted lies in the way. bisectd is not told the answer.`

const conclusion = `That was a replay of values measured in kubernetes/kubernetes issue 60589. There,
bisecting by hand took 40 runs of four to five hours. It first led to PR 57106,
which was reverted by then, and ended at PR 59953. "bisectd demo etcd" replays the
other half of the case. To bisect your own repository:

  bisectd run --good v1.4.0 --metric latency -- ./bench.sh`

// Kubernetes returns the half of the case that was a search among its own commits. Its repository is kept below dir.
func Kubernetes(ctx context.Context, dir string) (Replay, error) {
	repo, err := repository(ctx, dir, "kubernetes-60589", newHistory())
	spec := benchmarkJob(repo, "latency")
	spec.Revert = []string{known}
	return Replay{Introduction: Introduction, Steps: []Step{{Job: spec, Good: Good, Bad: Bad, Afterword: conclusion}}}, err
}

// The pull requests of the case.
const (
	// knownPullRequest upgraded etcd. That was an older regression, which had to
	// be undone on every candidate.
	knownPullRequest = 58645
	// revertedPullRequest made it slower, until revertingPullRequest undid it.
	revertedPullRequest  = 57106
	revertingPullRequest = 59948
	// culpritPullRequest is the one that mattered.
	culpritPullRequest = 59953
)

// rangeLength is the length of the range, in first-parent commits.
const rangeLength = 442

// The positions of the pull requests in the range. The known one lies before it.
const (
	knownAt     = -1
	revertedAt  = 148
	revertingAt = 197
	culpritAt   = 205
)

// The 99th-percentile watch latencies, in seconds, that the issue's
// participants measured on each level.
const (
	goodLatencies = "2.594 2.663 2.579 2.316 2.304 2.247 2.715 2.477 2.522 2.745 2.763 2.561 2.553 " +
		"2.665 2.696 2.661 2.865 2.412 2.902 2.939 3.047"
	revertedLatencies = "3.499 2.984 3.285 3.269 2.646 3.151 3.113"
	culpritLatencies  = "3.635 3.657 3.626 3.747 3.641 3.687 3.770 3.429"
)

// benchmark draws one of the values in the last file of latencies/.
const benchmark = `#!/bin/sh
# A replay of ` + source + `.
# It prints one of the latencies that were measured there on this commit's level.
if [ -e etcd-upgraded ]; then
	echo "the etcd upgrade has to be reverted first" >&2
	exit 125
fi
for level in latencies/*; do read -r values <"$level"; done
draw=$(echo "${BISECTD_SEED:-$$}" | cksum)
set -- $values
shift $((${draw%%[!0-9]*} % $#))
echo "latency: $1 s"
`
