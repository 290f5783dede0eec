package web

import (
	"cmp"
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
)

// editorPage is a job or a pool as its YAML.
type editorPage struct {
	// Noun is "job" or "pool".
	Noun, Name string
	// Saved says that it exists, and Revision which of its versions is being edited.
	Saved    bool
	Revision string
	YAML     string
	// Newer is what someone else has saved meanwhile.
	Newer string
	// Home is the page that shows it, and Loss says what deleting it takes away.
	Home, Loss string
	Keys       []keyDoc
	Problem    *problem
	// Earlier holds the newest versions that saves have replaced.
	Earlier []earlierVersion
}

type earlierVersion struct {
	api.JobVersion
	YAML string
}

type keyDoc struct{ Name, Doc string }

// take fills in what was typed.
func (p *editorPage) take(r *http.Request) {
	if p.YAML = r.FormValue("yaml"); p.Saved {
		p.Revision = cmp.Or(r.FormValue("revision"), "unknown")
	} else {
		p.Name = typed(r, "name")
	}
}

// settleName takes the name that the YAML gives, if it has one and no other is given.
func (p *editorPage) settleName(inYAML string) error {
	if p.Name = cmp.Or(p.Name, inYAML); inYAML != "" && inYAML != p.Name {
		return refusal.Invalid("yaml", "the YAML names the %s %q, and this is %q; take its name line out", p.Noun, inYAML, p.Name)
	}
	return nil
}

// showNewer adds what is saved now, if that is not what was edited. The next save may then replace it.
func (p *editorPage) showNewer(text, revision string, unread error) {
	if p.Saved && unread == nil && revision != p.Revision {
		p.Newer, p.Revision = text, revision
	}
}

// confirmName refuses a deletion for which the name was not typed.
func confirmName(r *http.Request, noun, name string) error {
	if typed(r, "name") != name {
		return refusal.Invalid("name", "type the %s's name, %s, to delete it", noun, name)
	}
	return nil
}
