package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/render"
)

const starterJob = `repo: https://example.com/project.git
build: make
command: [./bench.sh]
metric: latency
`

// mostVersions of a job are shown in its editor.
const mostVersions = 10

func (s *site) jobEditor(r *http.Request) editorPage {
	p := editorPage{Noun: "job", Name: r.PathValue("name"), YAML: starterJob, Home: "/jobs"}
	p.Keys = each(job.Keys(), func(key job.Key) keyDoc { return keyDoc{key.Name, key.Doc} })
	if p.Saved = p.Name != ""; p.Saved {
		history := ""
		// What was typed must be shown again, even if the job has gone meanwhile.
		if watch, err := s.use(r).Watch(r.Context(), p.Name); err == nil {
			history = render.History(watch)
		}
		versions, _ := s.use(r).JobVersions(r.Context(), p.Name, api.Paging{Limit: mostVersions})
		for _, v := range versions.Items {
			if text, err := jobfile.Text(v.Job.YAML, v.Job.Spec); err == nil {
				p.Earlier = append(p.Earlier, earlierVersion{v, text})
			}
		}
		p.Home, p.Loss = api.JobPath(p.Name), "Its "+cmp.Or(history, "series and regressions")+" go with it, for good. Its bisections and runs stay."
	}
	return p
}

func (s *site) savedJob(r *http.Request, name string) (text, revision string, err error) {
	saved, err := s.use(r).Job(r.Context(), name)
	if err != nil {
		return "", "", err
	}
	text, err = jobfile.Text(saved.YAML, saved.Spec)
	return text, saved.Revision, err
}

func (s *site) jobForm(w http.ResponseWriter, r *http.Request) (err error) {
	p := s.jobEditor(r)
	if p.Saved {
		if p.YAML, p.Revision, err = s.savedJob(r, p.Name); err != nil {
			return err
		}
	}
	return writePage(w, r, http.StatusOK, "editor", p)
}

func (s *site) saveJob(w http.ResponseWriter, r *http.Request) error {
	p := s.jobEditor(r)
	p.take(r)
	file, err := jobfile.Read(strings.NewReader(p.YAML))
	if err = cmp.Or(err, p.settleName(file.Name)); err == nil {
		edit := api.JobEdit{Name: p.Name, Keys: file.Keys, YAML: file.Text, New: !p.Saved, Revision: p.Revision}
		if _, err = s.use(r).SaveJob(r.Context(), edit); err == nil {
			return taken(w, api.JobPath(p.Name))
		}
		p.showNewer(s.savedJob(r, p.Name))
	}
	p.Problem = s.explain(r, err)
	return writePage(w, r, p.Problem.Status, "editor", p)
}

func (s *site) restoreJob(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	version, _ := strconv.Atoi(r.PathValue("version")) // There is no version 0.
	if _, err := s.use(r).RestoreJob(r.Context(), name, version); err != nil {
		return err
	}
	return done(w, r, api.JobPath(name))
}

func (s *site) deleteJob(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if err := confirmName(r, "job", name); err != nil {
		return err
	}
	if err := s.use(r).DeleteJob(r.Context(), name); err != nil {
		return err
	}
	return done(w, r, "/jobs")
}
