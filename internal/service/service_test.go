package service_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

func TestEachUseCaseNeedsItsRole(t *testing.T) {
	server, _ := start(t, nil)
	ctx := t.Context()
	for _, role := range api.Roles {
		s := as(server, role)
		for needed, errs := range map[api.Role]map[string]error{
			api.Operate: {
				"Submit":          errorOf(s.Submit(ctx, api.Request{Kind: record.Bisection, Job: "none"})),
				"Preview":         errorOf(s.Preview(ctx, api.Request{Job: "none"})),
				"Check":           s.Check(ctx, api.Request{Job: "none"}),
				"Steer":           s.Steer(ctx, 9, record.Pause, api.Steering{}),
				"Push":            errorOf(s.Push(ctx, "none", api.Push{})),
				"Import":          errorOf(s.Import(ctx, "none", "", nil)),
				"Trigger":         errorOf(s.Trigger(ctx, "none")),
				"SteerRegression": errorOf(s.SteerRegression(ctx, 9, api.Accept, "")),
			},
			api.Administer: {
				"SaveJob":      errorOf(s.SaveJob(ctx, api.JobEdit{})),
				"DeleteJob":    s.DeleteJob(ctx, "none"),
				"DeleteSeries": s.DeleteSeries(ctx, "none", 9),
				"SavePool":     errorOf(s.SavePool(ctx, "", job.Pool{})),
				"DeletePool":   s.DeletePool(ctx, "none"),
				"SteerMember":  errorOf(s.SteerMember(ctx, "none", "none", api.Drain, api.MemberAct{})),
				"CreateToken":  errorOf(s.CreateToken(ctx, api.NewToken{})),
				"Tokens":       errorOf(s.Tokens(ctx)),
				"RevokeToken":  s.RevokeToken(ctx, "none"),
			},
		} {
			for name, err := range errs {
				if lacks := slices.Index(api.Roles, role) < slices.Index(api.Roles, needed); refusedAs(refusal.KindForbidden, err) != lacks {
					t.Errorf("%s needs the role %s, and with %s gave %v", name, needed, role, err)
				}
			}
		}
	}
}

func TestOnlyAnAdministratorReadsValuesAndNobodySecrets(t *testing.T) {
	server, commits := start(t, servertest.Keys{"env": []string{"SIZE=a-plain-value", "API_TOKEN=a-secret-value"}})
	ctx := t.Context()
	submitted, err := as(server, api.Operate).Submit(ctx, api.Request{Kind: record.Bisection, Job: "unit", Good: commits[0]})
	check(t, err)
	shown := func(document any, err error) string {
		check(t, err)
		text, err := json.Marshal(document)
		check(t, err)
		return string(text)
	}
	for _, role := range api.Roles {
		s := as(server, role)
		for name, text := range map[string]string{
			"Job": shown(s.Job(ctx, "unit")), "Jobs": shown(s.Jobs(ctx, api.Paging{})), "Report": shown(s.Report(ctx, submitted.ID)),
			"Result": shown(s.Result(ctx, submitted.ID)), "Results": shown(s.Results(ctx, api.InquiryFilter{})),
		} {
			if strings.Contains(text, "a-secret-value") || strings.Contains(text, "a-plain-value") != (role == api.Administer) {
				t.Errorf("%s shows the role %s this: %s", name, role, text)
			}
		}
	}
}

// bothWays runs a test on the service itself and through the API's client.
func bothWays(t *testing.T, test func(t *testing.T, s api.Service, commits []string)) {
	t.Run("service", func(t *testing.T) {
		server, commits := start(t, nil)
		test(t, as(server, api.Administer), commits)
	})
	t.Run("client", func(t *testing.T) {
		server, commits := start(t, nil)
		test(t, server.Client, commits)
	})
}

func TestAListComesInPagesThatMissNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, s api.Service, commits []string) {
		var want, got [][]int64
		var ids []int64
		for _, good := range commits[:3] {
			submitted, err := s.Submit(t.Context(), api.Request{Kind: record.Bisection, Job: "unit", Good: good})
			check(t, err)
			ids = append(ids, submitted.ID)
		}
		want = [][]int64{{ids[2], ids[1]}, {ids[0]}}
		for next := new(""); next != nil; {
			page, err := s.Results(t.Context(), api.InquiryFilter{Job: "unit", Paging: api.Paging{Cursor: *next, Limit: 2}})
			check(t, err)
			var listed []int64
			for _, result := range page.Items {
				listed = append(listed, result.Inquiry().ID)
			}
			got, next = append(got, listed), page.Next
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the pages are %v, want %v", got, want)
		}
		for _, bad := range []api.InquiryFilter{{Paging: api.Paging{Limit: api.MaxPage + 1}}, {Paging: api.Paging{Cursor: "x"}}, {States: []record.State{"asleep"}}} {
			if _, err := s.Results(t.Context(), bad); !refusedAs(refusal.KindInvalid, err) {
				t.Errorf("%+v gave %v", bad, err)
			}
		}
	})
}

func TestAnEditOfAnOlderRevisionIsRefused(t *testing.T) {
	bothWays(t, func(t *testing.T, s api.Service, _ []string) {
		read, err := s.Job(t.Context(), "unit")
		check(t, err)
		edit := api.JobEdit{Name: "unit", Keys: read.Overrides(), Revision: read.Revision}
		edit.Keys.Set("max_runs", 77)
		check(t, errorOf(s.SaveJob(t.Context(), edit)))
		edit.Keys.Set("max_runs", 88)
		if _, err := s.SaveJob(t.Context(), edit); !refusedAs(refusal.KindConflict, err) {
			t.Errorf("the second save of one revision gave %v", err)
		}
	})
}

func TestOfOverlappingEditsOfAPoolOneIsSaved(t *testing.T) {
	server, _ := start(t, nil)
	s, pool := as(server, api.Administer), job.Pool{Members: []job.Member{{Name: "east"}}}
	saved, err := s.EditPool(t.Context(), api.PoolEdit{Name: "clusters", Spec: pool})
	check(t, err)
	const editors = 8
	errs := make(chan error)
	for range editors {
		go func() {
			errs <- errorOf(s.EditPool(t.Context(), api.PoolEdit{Name: "clusters", Spec: pool, Revision: saved.Revision()}))
		}()
	}
	refused := 0
	for range editors {
		if refusedAs(refusal.KindConflict, <-errs) {
			refused++
		}
	}
	if refused != editors-1 {
		t.Errorf("%d of %d edits were refused", refused, editors)
	}
}
