package web

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/render"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// commonKeys are the job keys that the form shows unfolded.
var commonKeys = []string{"metric", "min_effect", "max_runs"}

// newPage is the form for a new bisection or comparison, with what was typed into it.
type newPage struct {
	Comparison bool
	May        permissions
	// Jobs holds those that run something. Unfit is a name that was asked for and is none of them.
	Jobs  []string
	Unfit string
	// Typed holds the fields by name.
	Typed        map[string]string
	Common, More []keyField
	// Once keeps a form that is sent twice from starting two inquiries.
	Once    string
	Problem *problem
}

// keyField is the field for one of the job keys.
type keyField struct {
	job.Key
	Label, Value string
	// Choices is set for a key that has few, and Lines for one that is a list.
	Choices []string
	Lines   bool
	Wrong   bool
}

// Wrong says that a field is the one at fault.
func (p newPage) Wrong(field string) bool { return p.Problem != nil && p.Problem.Field == field }

// Unfolded says that one of the folded settings is set or at fault.
func (p newPage) Unfolded() bool {
	return slices.ContainsFunc(p.More, func(f keyField) bool { return f.Value != "" || f.Wrong })
}

func kindOf(r *http.Request) record.Kind {
	return record.Kind(choice(r, "kind", string(record.Bisection), string(record.Comparison)))
}

// formKeys returns the settings that the reader may set and that mean something to this kind of inquiry, or with none to any.
func formKeys(kind record.Kind, administrator bool) []job.Key {
	return slices.DeleteFunc(slices.Clone(job.Keys()), func(key job.Key) bool {
		return !key.Operable && (key.Part != "Causes" || !administrator) || kind != "" && !key.Serves(string(kind))
	})
}

func typeOf(key job.Key) reflect.Kind { return key.In(&job.Spec{}).Kind() }

func (s *site) newForm(w http.ResponseWriter, r *http.Request) error { return s.showForm(w, r, nil) }

func (s *site) showForm(w http.ResponseWriter, r *http.Request, fault *problem) error {
	jobs, err := api.All("", func(paging api.Paging) (api.Page[api.Job], error) { return s.use(r).Jobs(r.Context(), paging) })
	if err != nil {
		return err
	}
	p := newPage{Comparison: kindOf(r) == record.Comparison, May: readerOf(r).May, Typed: map[string]string{}, Once: rand.Text(), Problem: fault}
	for field := range r.Form {
		p.Typed[field] = r.FormValue(field)
	}
	p.chooseJob(jobs, r.Form.Has("job"))
	// The form holds the fields of both kinds, so that a change of kind loses nothing.
	for _, key := range formKeys("", p.May.Administer) {
		field := fieldOf(key, p.Typed[key.Name])
		if key.Name == "proxy" {
			field.Choices = append(slices.Clone(p.Jobs), unset)
		}
		if field.Wrong = p.Wrong(key.Name); slices.Contains(commonKeys, key.Name) {
			p.Common = append(p.Common, field)
		} else {
			p.More = append(p.More, field)
		}
	}
	if p.Problem != nil {
		return writePage(w, r, p.Problem.Status, "new", p)
	}
	return writePage(w, r, http.StatusOK, "new", p)
}

// chooseJob offers the jobs, and chooses the first only if none was asked for.
func (p *newPage) chooseJob(jobs []api.Job, asked bool) {
	name := p.Typed["job"]
	refused := refusal.NotFound("there is no job %.100q; choose another", name)
	for _, j := range jobs {
		if !j.ReceiveOnly {
			p.Jobs = append(p.Jobs, j.Name)
		} else if j.Name == name {
			refused = refusal.Conflict("job %s only receives results, and so runs nothing; choose another, or give it a command and take receive_only out", name)
		}
	}
	if !asked && len(p.Jobs) > 0 {
		p.Typed["job"] = p.Jobs[0]
	}
	if name != "" && !slices.Contains(p.Jobs, name) {
		p.Unfit, p.Problem = name, new(problemOf(refused))
	}
}

func fieldOf(key job.Key, value string) keyField {
	field := keyField{Key: key, Label: render.Capital(strings.ReplaceAll(key.Name, "_", " ")), Value: value, Lines: typeOf(key) == reflect.Slice}
	if typeOf(key) == reflect.Bool {
		field.Choices = []string{"true", "false"}
	} else if strings.Contains(key.Argument, "|") {
		field.Choices = strings.Split(key.Argument, "|")
	}
	return field
}

// readRequest turns the form into a request. An empty field leaves its key as the job has it.
func readRequest(r *http.Request) api.Request {
	request := api.Request{
		Kind: kindOf(r), Job: typed(r, "job"), Good: typed(r, "good"), Bad: typed(r, "bad"),
		Keys: job.Overrides{},
	}
	for _, key := range formKeys(request.Kind, readerOf(r).May.Administer) {
		switch text, kind := typed(r, key.Name), typeOf(key); {
		case text == "":
		case text == unset:
			request.Keys[key.Name] = json.RawMessage("null")
		case kind == reflect.Slice:
			request.Keys.Set(key.Name, lines(text))
		default:
			request.Keys.Set(key.Name, text)
		}
	}
	if request.Job == "" {
		request.Keys.Set("repo", typed(r, "repo"))
		request.Keys.Set("build", typed(r, "build"))
		if command := typed(r, "command"); command != "" {
			request.Keys.Set("command", []string{"sh", "-c", command})
		}
	}
	return request
}

// unset, typed into a field, takes away what the job says, such as its metric.
const unset = "-"

func (s *site) submit(w http.ResponseWriter, r *http.Request) error {
	request := readRequest(r)
	request.IdempotencyKey = onceFor(r)
	submitted, err := s.use(r).Submit(r.Context(), request)
	if err != nil {
		return s.showForm(w, r, s.explain(r, job.InKeys(err)))
	}
	return taken(w, InquiryPath(string(request.Kind), submitted.ID))
}

// onceFor is the same only for the same form with the same content, so that
// someone who goes back and changes it starts another inquiry.
func onceFor(r *http.Request) string {
	if r.FormValue("once") == "" {
		return ""
	}
	return "form " + job.Digest([]byte(r.Form.Encode()))
}

// previewPart tells the size and likely cost of what the form asks, or what is wrong with it so far.
type previewPart struct {
	api.Preview
	// Seconds is 0 unless an earlier bisection of the job has timed its runs.
	Seconds float64
	// Posts says that the job tells a culprit's author.
	Posts   bool
	Problem *problem
}

func (s *site) preview(w http.ResponseWriter, r *http.Request) (err error) {
	request := readRequest(r)
	var part previewPart
	if part.Preview, err = s.use(r).Preview(r.Context(), request); err == nil && request.Job != "" {
		part.Seconds, err = s.use(r).RunSeconds(r.Context(), request.Job)
		part.Seconds *= float64(part.Forecast.Runs)
		of, failure := s.use(r).Job(r.Context(), request.Job)
		part.Posts, err = of.PostToken != "", cmp.Or(err, failure)
	}
	if err != nil {
		part.Problem = s.explain(r, job.InKeys(err))
	}
	content, err := execute("new", "preview", part)
	if err == nil {
		newBody(htmlType, content).write(w, r, http.StatusOK)
	}
	return err
}
