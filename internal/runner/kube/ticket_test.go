package kube_test

import (
	"encoding/json"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"bisectd/internal/api/server/servertest"
	"bisectd/internal/runner/remote"
)

func TestATicketIsNotInItsJob(t *testing.T) {
	t.Parallel()
	b := newBed(t, standIn(t))
	b.bisect(keys{"command": sh("sleep 600")})
	servertest.Eventually(b, "a pod", func() bool { return len(b.names("pods")) > 0 })
	var job batchv1.Job
	var secret corev1.Secret
	name := b.names("jobs")[0]
	b.must("GET jobs/"+name, nil, &job)
	b.must("GET secrets/"+name, nil, &secret)
	shown, _ := json.Marshal(job)
	if ticket := secret.StringData[remote.TicketVariable]; strings.Contains(string(shown), ticket) {
		t.Errorf("the ticket %q is in %s", ticket, shown)
	}
	if owners := secret.OwnerReferences; len(owners) != 1 || owners[0].UID != job.UID {
		t.Errorf("the Secret would outlive its Job: %v", owners)
	}
}

func TestRunsNeedNoRightToSecrets(t *testing.T) {
	t.Parallel()
	s := standIn(t)
	s.standIn.Denied = []string{"create secrets"}
	b := newBed(t, s)
	id, culprit := b.bisect(nil)
	if found := b.ended(id); len(found.Culprits) != 1 || found.Culprits[0].Suspects[0] != culprit || len(b.names("secrets")) > 0 {
		t.Errorf("got %+v and the Secrets %v", found, b.names("secrets"))
	}
}
