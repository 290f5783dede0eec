package api

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"bisectd/internal/bisect"
	"bisectd/internal/job"
)

// Link returns the page of a bisection or a comparison.
func Link(publicURL string, id int64) string { return fmt.Sprintf("%s/bisections/%d", publicURL, id) }

// RunLink returns the page of a run.
func RunLink(publicURL string, id int64) string { return fmt.Sprintf("%s/runs/%d", publicURL, id) }

// JobPath returns the path of a job's page, which is also that of the job below /api/v1.
func JobPath(name string) string { return "/jobs/" + url.PathEscape(name) }

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string `json:"type" doc:"Always about:blank; the status says what kind of problem it is"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The value, the rule and the remedy"`
	Field  string `json:"field,omitempty" doc:"The key, parameter or header at fault"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus returns the HTTP status.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType returns the media type of a problem document.
func (p *Problem) ContentType(string) string { return "application/problem+json" }

// Job is a saved job, with its secrets masked and without its files.
type Job struct {
	Name string `json:"name"`
	job.Spec
	YAML      string    `json:"yaml,omitempty" doc:"The job as it was typed, with its comments; only for those who may define jobs"`
	UpdatedBy string    `json:"updated_by"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// Revision tells this save from others. The API sends it as the ETag.
	Revision string `json:"-"`
}

// JobVersion is a job as it was until a save changed it.
type JobVersion struct {
	Version    int       `json:"version"`
	ReplacedAt time.Time `json:"replaced_at"`
	Job        Job       `json:"job"`
}

// Preview is the size and the likely cost of a bisection that has not started.
type Preview struct {
	Good     string          `json:"good"`
	Bad      string          `json:"bad"`
	Commits  int             `json:"range_commits" doc:"The first-parent commits after the older of the ends"`
	Settings int             `json:"range_settings,omitempty" doc:"The settings or values that are suspects too"`
	Merges   int             `json:"merges"`
	Reverts  int             `json:"reverts"`
	Forecast bisect.Forecast `json:"forecast"`
}

// NewToken asks for a token.
type NewToken struct {
	Name string `json:"name" doc:"Who or what will use it; it is recorded with all that the token does"`
	Role string `json:"role" enum:"read,operate,administer"`
}

// Token is a named right to use the API.
type Token struct {
	NewToken
	Secret     string     `json:"token,omitempty" doc:"Shown once, when the token is made"`
	CreatedBy  string     `json:"created_by"`
	CreatedAt  time.Time  `json:"created_at"`
	LastUsedAt *time.Time `json:"last_used_at" doc:"To within a minute"`
	RevokedAt  *time.Time `json:"revoked_at"`
}

// Session tells a client who it is, and where people reach the server.
type Session struct {
	Name      string `json:"name" doc:"The token's name"`
	Role      string `json:"role" enum:"read,operate,administer"`
	PublicURL string `json:"public_url"`
}

// Event says that something may have changed, so that a client reads it again.
type Event struct {
	ID int64 `json:"id,omitempty" doc:"The bisection or comparison that is watched; absent where the list is"`
}

// Diagnosis is what `bisectd doctor` found.
type Diagnosis struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// Check is one part of a diagnosis.
type Check struct {
	// Name is git, data_folder, postgres, confinement, server or job.
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Detail is what was found, or the problem with its remedy.
	Detail string `json:"detail"`
}

// RevisionIn returns the revision of a job that an entity tag holds. A proxy that compresses marks the tag as weak.
func RevisionIn(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }
