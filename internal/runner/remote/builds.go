package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/remote/chunked"
)

const (
	// mostCompared is how many of the latest builds are compared with a new tree.
	mostCompared = 32
	// remembered is how long Builds knows of a family that no attempt asks for.
	remembered = 24 * time.Hour
)

// Builds lets attempts share the build of a tree: it keeps builds, and has one attempt build
// while the others wait. What it forgets in a restart costs at most another build.
type Builds struct {
	shelf shelf

	mu       sync.Mutex
	families map[string]*family
}

// NewBuilds keeps builds in a folder, which is made when it is first needed.
func NewBuilds(dir string) *Builds { return &Builds{shelf: shelf(dir), families: map[string]*family{}} }

// family is what is known of the builds that differ only in their trees.
type family struct {
	name  string
	asked time.Time
	fresh int64
	// unshared says that its last build could not be shared, and homebound that it worked only in its own folder.
	unshared, homebound bool
	claims              map[string]*claim
	// rejected holds the trees whose build did not work for another attempt.
	rejected map[string]bool
}

// claim is an attempt's turn to build.
type claim struct {
	attempt string
	atWork  func(context.Context) bool
	// failed lets all build at once, since each would otherwise wait for the failure of the one before.
	failed bool
}

// Builder is an attempt, as it takes part in Builds.
type Builder struct {
	*Builds
	Name  string
	Order attempt.Order
	// Place differs between attempts that have other images or other secrets.
	Place func(context.Context) (string, error)
	// AtWork says that the attempt may still finish a build.
	AtWork func(context.Context) bool
	Source Source
}

// buildRequest is the body of every call about a build; each reads only its own fields.
type buildRequest struct {
	// Platform is a digest of the machine and its tools, and Home the folder in which the attempt works.
	Platform string `json:"platform"`
	Home     string `json:"home"`

	Product product       `json:"product,omitzero"`
	Index   chunked.Index `json:"index,omitzero"`
	// Failed tells a build that failed from one that cannot be shared.
	Failed bool   `json:"failed,omitempty"`
	ID     string `json:"id,omitempty"`
}

// offer answers a claim.
type offer struct {
	// Wait says that another attempt is building the tree.
	Wait bool `json:"wait,omitempty"`
	// Built is a build of the tree.
	Built *build `json:"built,omitempty"`
	// Base is the nearest other build, and Changed holds the paths in which its tree differs. They are bytes, since a name need not be text.
	Base    *build   `json:"base,omitempty"`
	Changed [][]byte `json:"changed,omitempty"`
	// Unwanted says that bisectd will not store the attempt's build.
	Unwanted bool `json:"unwanted,omitempty"`
}

// inFamily calls work with the attempt's family, which nobody else uses meanwhile.
func (b Builder) inFamily(ctx context.Context, r buildRequest, work func(*family)) error {
	place, err := b.Place(ctx)
	if err != nil {
		return err
	}
	name := job.Digest(fmt.Appendf(nil, "%q %q %q", b.Order.Builder, place, r.Platform))
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.families, func(_ string, f *family) bool { return time.Since(f.asked) > remembered })
	if b.families[name] == nil {
		b.families[name] = &family{name: name, claims: map[string]*claim{}, rejected: map[string]bool{}}
	}
	b.families[name].asked = time.Now()
	work(b.families[name])
	return nil
}

func (b Builder) source() string { return fmt.Sprint(b.Order.Commit, b.Order.Tree, b.Order.Fresh) }

// turn names the attempts that wait for each other.
func (b Builder) turn(f *family, home string) string {
	if !f.homebound {
		home = ""
	}
	return fmt.Sprintf("%s %q %q", b.source(), b.Order.Keep, home)
}

// usable lists the builds that the attempt may run, or build on. It first removes those that its --fresh has outdated.
func (b Builder) usable(f *family, home string) []build {
	order, outdates := b.Order, b.Order.Fresh > f.fresh
	f.fresh = max(f.fresh, order.Fresh)
	return slices.DeleteFunc(b.shelf.list(f.name), func(stored build) bool {
		if outdates && stored.Fresh < order.Fresh {
			b.shelf.remove(stored.ID)
		}
		return order.Fresh != 0 && stored.Fresh != order.Fresh || stored.Home != "" && stored.Home != home ||
			stored.Incremental && !slices.Equal(stored.Keep, order.Keep)
	})
}

func (b Builder) isOwn(stored build) bool {
	return stored.Commit == b.Order.Commit && stored.Tree == b.Order.Tree
}

// claim gives the attempt a build of its tree, or tells it to wait for one, or to make it.
func (b Builder) claim(ctx context.Context, r buildRequest) (answer offer, err error) {
	var builds []build
	var holder, dead *claim
	for {
		err = b.inFamily(ctx, r, func(f *family) {
			builds, holder = b.usable(f, r.Home), nil
			at, turn := slices.IndexFunc(builds, b.isOwn), b.turn(f, r.Home)
			switch held := f.claims[turn]; {
			case f.rejected[b.source()]:
				builds, answer.Unwanted = nil, true
			case at >= 0 && b.Order.Build != "":
				answer.Built = &builds[at]
			case b.Order.Build == "":
				answer.Unwanted = at >= 0
			case held == nil || held == dead:
				f.claims[turn] = &claim{attempt: b.Name, atWork: b.AtWork}
			case held.attempt != b.Name && !held.failed && !f.unshared:
				holder = held
			}
		})
		if err != nil || answer.Built != nil {
			return answer, err
		}
		if holder == nil {
			break
		}
		if holder.atWork(ctx) {
			return offer{Wait: true}, nil
		}
		dead = holder
	}
	if len(b.Order.Keep) > 0 && len(builds) > 0 {
		answer.Base, answer.Changed = b.nearest(ctx, builds[:min(len(builds), mostCompared)])
	}
	return answer, nil
}

// nearest returns the build whose tree differs in the fewest files, if git can tell.
func (b Builder) nearest(ctx context.Context, builds []build) (base *build, changed [][]byte) {
	mirror, _, err := b.Source.tree(ctx, b.Order.Tree)
	if err != nil {
		return nil, nil
	}
	var trees []string
	for _, stored := range builds {
		trees = append(trees, stored.Tree)
	}
	distance := mirror.Distances(ctx, b.Order.Tree, trees)
	for i, stored := range builds {
		if d, known := distance[stored.Tree]; known && (base == nil || d < distance[base.Tree]) {
			base = &builds[i]
		}
	}
	if base == nil {
		return nil, nil
	}
	paths, err := mirror.Differing(ctx, base.Tree, b.Order.Tree)
	if err != nil {
		return nil, nil
	}
	for _, path := range paths {
		changed = append(changed, []byte(path))
	}
	return base, changed
}

// store keeps the build that the attempt has uploaded.
func (b Builder) store(ctx context.Context, r buildRequest) error {
	var name string
	repeated := false
	err := b.inFamily(ctx, r, func(f *family) {
		name = f.name
		repeated = slices.ContainsFunc(b.shelf.list(name), func(stored build) bool { return stored.Run == b.Order.Run && b.isOwn(stored) })
	})
	if err != nil || repeated {
		return err
	}
	order := b.Order
	made := build{Run: order.Run, Commit: order.Commit, Tree: order.Tree, Fresh: order.Fresh, Keep: order.Keep, product: r.Product}
	if err := b.shelf.store(b.Name, name, made, r.Index); err != nil {
		return err
	}
	return b.inFamily(ctx, r, func(f *family) {
		f.unshared, f.homebound = false, made.Home != ""
		maps.DeleteFunc(f.claims, func(_ string, c *claim) bool { return c.attempt == b.Name })
	})
}

// release says that no build will come of the attempt.
func (b Builder) release(ctx context.Context, r buildRequest) error {
	b.shelf.remove(uploadPrefix + b.Name)
	return b.inFamily(ctx, r, func(f *family) {
		f.unshared = f.unshared || !r.Failed
		for _, held := range f.claims {
			held.failed = held.failed || held.attempt == b.Name
		}
	})
}

// reject removes a build that did not work for the attempt. Its tree's attempts then make their own.
func (b Builder) reject(ctx context.Context, r buildRequest) error {
	return b.inFamily(ctx, r, func(f *family) {
		f.rejected[b.source()] = true
		if slices.ContainsFunc(b.shelf.list(f.name), func(stored build) bool { return stored.ID == r.ID }) {
			b.shelf.remove(r.ID)
		}
	})
}
