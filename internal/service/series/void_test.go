package series_test

import (
	"net/http"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/record"
)

func TestAVoidedTickLeavesItsSeries(t *testing.T) {
	p := start(t, servertest.Options{}, keys{"command": []string{"echo", "latency: 5 s"}})
	servertest.Call[api.Task](p.Server, http.MethodPost, "/jobs/nightly/trigger", nil)
	servertest.Eventually(t, "its result", func() bool { w := p.watch(); return w.Results == 1 && w.LeftOut == 0 })
	result := func() api.RunResult { return get[api.Page[api.RunResult]](p, "/jobs/nightly/results").Items[0] }
	steer := func(verb record.Verb) {
		steering := api.Steering{Run: *result().ScheduledRun, Reason: "A backup was running."}
		if err := p.Instance.As(api.Caller{Role: api.Operate}).Steer(t.Context(), *p.watch().Ticks[0].Inquiry, verb, steering); err != nil {
			t.Fatal(err)
		}
	}
	steer(record.Void)
	if p.wantValues("latency"); result().LeftOut != "The run was voided." {
		t.Errorf("got %+v", result())
	}
	steer(record.Unvoid)
	p.wantValues("latency", 5)
}
