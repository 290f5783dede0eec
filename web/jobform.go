package web

import (
	"cmp"
	"net/http"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
)

const starterJob = `repo: https://example.com/project.git
build: make
command: [./bench.sh]
metric: latency
`

// jobFormPage is a job as its YAML.
type jobFormPage struct {
	Name string
	// Saved says that the job exists, and Revision which of its versions is being edited.
	Saved    bool
	Revision string
	YAML     string
	// Newer is what someone else has saved meanwhile.
	Newer string
	// History says how much goes if the job is deleted.
	History string
	Keys    []job.Key
	Problem *problem
}

func (s *site) jobForm(w http.ResponseWriter, r *http.Request) error {
	p := jobFormPage{Name: r.PathValue("name"), YAML: starterJob, Keys: job.Keys()}
	if p.Saved = p.Name != ""; p.Saved {
		saved, err := s.use(r).Job(r.Context(), p.Name)
		if err != nil {
			return err
		}
		text, err := jobfile.Text(saved.YAML, saved.Spec)
		if err != nil {
			return err
		}
		p.YAML, p.Revision = text, saved.Revision
	}
	return s.renderJobForm(w, r, http.StatusOK, p)
}

func (s *site) renderJobForm(w http.ResponseWriter, r *http.Request, status int, p jobFormPage) error {
	// What was typed must be shown again, even if the job has gone meanwhile.
	if watch, err := s.use(r).Watch(r.Context(), p.Name); err == nil {
		p.History = render.History(watch)
	}
	return writePage(w, r, status, "jobform", p)
}

func (s *site) saveJob(w http.ResponseWriter, r *http.Request) error {
	p := jobFormPage{Name: r.PathValue("name"), Revision: r.FormValue("revision"), YAML: r.FormValue("yaml"), Keys: job.Keys()}
	if p.Saved = p.Name != ""; !p.Saved {
		p.Name = typed(r, "name")
	}
	if err := s.save(r, &p); err != nil {
		p.Problem = s.explain(r, err)
		return s.renderJobForm(w, r, p.Problem.Status, p)
	}
	return moved(api.JobPath(p.Name))
}

func (s *site) save(r *http.Request, p *jobFormPage) error {
	file, err := jobfile.Read(strings.NewReader(p.YAML))
	if err != nil {
		return err
	}
	if p.Name = cmp.Or(p.Name, file.Name); file.Name != "" && file.Name != p.Name {
		return refusal.Invalid("yaml", "the YAML names the job %q, and this is %q; take its name line out", file.Name, p.Name)
	}
	edit := api.JobEdit{Name: p.Name, Keys: file.Keys, YAML: file.Text, New: !p.Saved}
	if p.Saved {
		edit.Revision = cmp.Or(p.Revision, "unknown")
	}
	if _, err = s.use(r).SaveJob(r.Context(), edit); err == nil || !p.Saved {
		return err
	}
	// The page now shows the other version too, so the next save may replace it.
	if now, unread := s.use(r).Job(r.Context(), p.Name); unread == nil && now.Revision != p.Revision {
		if p.Newer, unread = jobfile.Text(now.YAML, now.Spec); unread == nil {
			p.Revision = now.Revision
		}
	}
	return err
}

func (s *site) deleteJob(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if typed(r, "name") != name {
		return refusal.Invalid("name", "type the job's name, %s, to delete it", name)
	}
	if err := s.use(r).DeleteJob(r.Context(), name); err != nil {
		return err
	}
	return done(w, r, "/jobs")
}
