package web

import (
	"net/http"
	"net/url"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
)

type poolsPage struct {
	May   permissions
	Pools []api.Pool
}

func (s *site) pools() page {
	return page{template: "pools", topics: watching(service.AllPools), load: func(r *http.Request) (any, error) {
		pools, err := s.use(r).Pools(r.Context())
		return poolsPage{readerOf(r).May, pools.Items}, err
	}}
}

// MemberPath is where an act on a member is sent.
func (poolsPage) MemberPath(pool, member, verb string) string {
	return "/pools/" + url.PathEscape(pool) + "/" + url.PathEscape(member) + "/" + verb
}

func (s *site) steerMember(w http.ResponseWriter, r *http.Request) error {
	act := api.MemberAct{Reason: typed(r, "reason")}
	if text := typed(r, "for"); text != "" {
		if err := act.For.Set(text); err != nil {
			return refusal.Invalid("for", "the time cannot be %q; %v", text, err)
		}
	}
	_, err := s.use(r).SteerMember(r.Context(), r.PathValue("pool"), r.PathValue("member"), api.MemberVerb(r.PathValue("verb")), act)
	if err != nil {
		return err
	}
	return done(w, r, "/pools")
}
