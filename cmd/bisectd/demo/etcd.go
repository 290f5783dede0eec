package demo

import (
	"context"
	"fmt"
	"path/filepath"
)

const etcdIntroduction = `This is a replay of the other half of
` + source + `: tests on large clusters
got worse when PR 58645 upgraded etcd from 3.1.10 to 3.2.14.

  measured  etcd's memory on 100 nodes, in Kubernetes PR 61037: 269 MB with a
            snapshot count of 10,000, and 790 MB with 100,000. The place of
            etcd's PR 7160 and the defaults that differ are real.
  modelled  The commits are stand-ins, and etcd is a submodule, not an image.
            Memory follows the snapshot count alone, with 3% of made-up noise.
            The latencies, which rose too, are left out.

bisectd is not told the answer.`

const insideEtcd = `That was the upgrade, and the commit inside it. Which of etcd's defaults is it?
A second bisection stays on one commit, and has those of 3.1 and 3.2 as its ends.`

const etcdConclusion = `Kubernetes went back to etcd 3.1, and upgraded again in PR 61198, with the
snapshot count set to 10,000. To do the same with a project of your own:

  bisectd run --good v1.4.0 --dependency NAME=REPO -- ./test.sh
  bisectd run --good-env NAME=old --bad-env NAME=new -- ./test.sh`

// etcd's two versions lie on branches. These are the first-parent commits from their fork to each, and to PR 7160.
const (
	toOldEtcd, toNewEtcd = 111, 574
	snapshotCountAt      = 5
	snapshotPullRequest  = 7160
)

// The stand-ins for Kubernetes' own commits.
const upgradeRange, upgradeAt = 40, 23

// etcdBenchmark prints one of the two measured sizes, in bytes, within 3%.
const etcdBenchmark = `#!/bin/sh
# A replay of ` + source + `.
read -r default <etcd/snapshot-count
if [ "${ETCD_SNAPSHOT_COUNT:-$default}" -gt 10000 ]; then bytes=790032384; else bytes=269455360; fi
draw=$(echo "${BISECTD_SEED:-$$}" | cksum)
echo "memory: $((bytes / 1000 * (970 + ${draw%%[!0-9]*} % 61))) B"
`

// Etcd returns the half of the case that leads into a dependency, and to a setting. Its repositories are kept below dir.
func Etcd(ctx context.Context, dir string) (Replay, error) {
	etcd, err := repository(ctx, dir, "etcd", etcdHistory())
	if err != nil {
		return Replay{}, err
	}
	var versions [2]string
	for i, tag := range []string{"v3.1.10", "v3.2.14"} {
		if versions[i], err = runGit(ctx, etcd, nil, "--git-dir=.", "rev-parse", tag); err != nil {
			return Replay{}, err
		}
	}
	repo, err := repository(ctx, dir, "kubernetes-58645", upgradeHistory(filepath.Base(etcd), versions))
	settings := benchmarkJob(repo, "memory")
	// The others are new in 3.2, and so unset at the good end.
	settings.GoodEnv = []string{"ETCD_SNAPSHOT_COUNT=10000"}
	settings.BadEnv = []string{
		"ETCD_ENABLE_V2=true", "ETCD_GRPC_KEEPALIVE_INTERVAL=2h", "ETCD_GRPC_KEEPALIVE_MIN_TIME=5s", "ETCD_GRPC_KEEPALIVE_TIMEOUT=20s",
		"ETCD_MAX_REQUEST_BYTES=1572864", "ETCD_SNAPSHOT_COUNT=100000",
	}
	return Replay{Introduction: etcdIntroduction, Steps: []Step{
		{Job: benchmarkJob(repo, "memory"), Good: Good, Bad: Bad, Afterword: insideEtcd},
		{Job: settings, Good: Bad, Bad: Bad, Afterword: etcdConclusion},
	}}, err
}

func etcdHistory() *history {
	h := &history{}
	fork := h.commit("Stand-in for etcd where 3.1 forks", nil, edit{"snapshot-count", "10000\n"})
	h.head = fork
	for at := 1; at <= toOldEtcd; at++ {
		h.standIn(fmt.Sprint(at, " of 3.1"))
	}
	h.tag("v3.1.10")
	h.head = fork
	for at := 1; at <= toNewEtcd; at++ {
		if at == snapshotCountAt {
			h.pullRequest(snapshotPullRequest, "Raise the default snapshot count", edit{"snapshot-count", "100000\n"})
		} else {
			h.standIn(fmt.Sprint(at, " of 3.2"))
		}
	}
	h.tag("v3.2.14")
	return h
}

// upgradeHistory has the repository of etcd, which lies beside its own, as a submodule.
func upgradeHistory(etcd string, versions [2]string) *history {
	h := &history{}
	h.head = h.commit("Add the benchmark", nil, edit{"bench.sh", etcdBenchmark}, edit{"etcd", pin + versions[0]},
		edit{".gitmodules", "[submodule \"etcd\"]\n\tpath = etcd\n\turl = ../" + etcd + "\n"})
	h.tag(Good)
	for at := 1; at <= upgradeRange; at++ {
		if at == upgradeAt {
			h.pullRequest(knownPullRequest, "Upgrade etcd", edit{"etcd", pin + versions[1]})
		} else {
			h.standIn(fmt.Sprint(at))
		}
	}
	return h
}
