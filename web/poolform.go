package web

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
)

const starterPool = `members:
- name: east
  env: [ZONE=us-east1-b]
- name: west
  env: [ZONE=us-west1-b]
`

func poolEditor(r *http.Request) editorPage {
	p := editorPage{Noun: "pool", Name: r.PathValue("pool"), YAML: starterPool, Home: "/pools", Loss: "Its members go with it. Their runs stay."}
	p.Saved = p.Name != ""
	p.Keys = append(keyDocs[job.Pool](""), keyDocs[job.Member]("members: ")...)
	return p
}

// keyDocs lists the keys of a struct that say what they are for.
func keyDocs[T any](prefix string) (keys []keyDoc) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Tag.Get("doc") != "" {
			keys = append(keys, keyDoc{prefix + name, field.Tag.Get("doc")})
		}
	}
	return keys
}

func (s *site) savedPool(r *http.Request, name string) (text, revision string, err error) {
	saved, err := s.use(r).Pool(r.Context(), name)
	if err != nil {
		return "", "", err
	}
	text, err = jobfile.FormatPool(saved.Spec)
	return text, saved.Revision(), err
}

func (s *site) poolForm(w http.ResponseWriter, r *http.Request) (err error) {
	p := poolEditor(r)
	if p.Saved {
		if p.YAML, p.Revision, err = s.savedPool(r, p.Name); err != nil {
			return err
		}
	}
	return writePage(w, r, http.StatusOK, "editor", p)
}

func (s *site) savePool(w http.ResponseWriter, r *http.Request) error {
	p := poolEditor(r)
	p.take(r)
	name, pool, err := jobfile.ReadPool(strings.NewReader(p.YAML))
	if err = cmp.Or(err, p.settleName(name)); err == nil {
		if _, err = s.use(r).EditPool(r.Context(), api.PoolEdit{Name: p.Name, Spec: pool, Revision: p.Revision}); err == nil {
			return taken(w, "/pools#pool-"+p.Name)
		}
		p.showNewer(s.savedPool(r, p.Name))
	}
	p.Problem = s.explain(r, err)
	return writePage(w, r, p.Problem.Status, "editor", p)
}

func (s *site) deletePool(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("pool")
	if err := confirmName(r, "pool", name); err != nil {
		return err
	}
	if err := s.use(r).DeletePool(r.Context(), name); err != nil {
		return err
	}
	return done(w, r, "/pools")
}
