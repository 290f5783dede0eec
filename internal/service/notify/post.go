package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service/forge"
)

// posting is one try at making a forge show an inquiry's present answer. Each step is safe to repeat.
type posting struct {
	post    *record.Post
	inquiry record.Inquiry
	project forge.Project
	wording Wording
	// page shows more of the inquiry, or is empty.
	page string
}

// telling is what one place is to show.
type telling struct {
	thread  forge.Thread
	comment string
	// statuses holds one for each commit, by its hash.
	statuses map[string]forge.Status
	// overtaken says that the pull request has moved on, so that this answer must not replace another's.
	overtaken bool
}

func threadOf(place record.Place) forge.Thread {
	return forge.Thread{PullRequest: place.PullRequest, Commit: place.Commit}
}

func (p Poster) try(ctx context.Context, post *record.Post) (err error) {
	ctx, cancel := context.WithTimeout(ctx, postTime)
	defer cancel()
	try := posting{post: post}
	if try.inquiry, err = p.Store.Inquiry(ctx, post.Inquiry); err != nil {
		return err
	}
	if try.wording, try.page, err = p.Read(ctx, post.Inquiry); err != nil {
		return err
	}
	if post.Remark = withheld(try.wording.Answer()); post.Remark != "" && len(post.Places) == 0 {
		return nil
	}
	to, nowhere := try.inquiry.Spec.Destination(try.inquiry.Forge)
	token, noToken := try.inquiry.Spec.Token(p.Getenv)
	if err := cmp.Or(nowhere, noToken); err != nil {
		return err
	}
	try.project = forge.Open(to, token)
	tellings, err := try.tellings(ctx)
	if err != nil {
		return err
	}
	// The places are stored first, so that what a crash leaves on the forge can still be withdrawn.
	try.enter(tellings)
	if err := p.Store.SavePlaces(ctx, *post); err != nil {
		return err
	}
	// A place that refuses, such as a locked pull request, does not keep the answer from the others.
	for i := range post.Places {
		err = cmp.Or(err, try.show(ctx, &post.Places[i], tellings))
	}
	return err
}

// enter adds the tellings' threads and commits to the post's places.
func (t posting) enter(tellings []telling) {
	for _, told := range tellings {
		at := slices.IndexFunc(t.post.Places, func(place record.Place) bool { return threadOf(place) == told.thread })
		if at < 0 {
			at = len(t.post.Places)
			t.post.Places = append(t.post.Places, record.Place{PullRequest: told.thread.PullRequest, Commit: told.thread.Commit})
		}
		place := &t.post.Places[at]
		if told.digest() != place.Shown {
			place.Shown = ""
		}
		for commit := range told.statuses {
			place.Statuses = append(place.Statuses, commit)
		}
		slices.Sort(place.Statuses)
		place.Statuses = slices.Compact(place.Statuses)
	}
}

func (t telling) digest() string { return job.Digest(fmt.Append(nil, t.comment, t.statuses)) }

// show brings one place up to date: with its telling, or else with the word that the answer no longer holds.
func (t posting) show(ctx context.Context, place *record.Place, tellings []telling) (err error) {
	told := telling{thread: threadOf(*place), comment: t.wording.Withdrawal()}
	at := slices.IndexFunc(tellings, func(other telling) bool { return other.thread == told.thread })
	if at >= 0 {
		told = tellings[at]
	}
	if told.digest() == place.Shown {
		return nil
	}
	place.Shown = ""
	if told.thread != (forge.Thread{}) {
		// The mark's first half finds the comment on this question, and its second says whose answer that shows.
		topic := "<!-- bisectd " + job.Digest([]byte(t.statusName()))[:16] + " "
		mark := topic + t.post.Name + " -->"
		own, err := t.project.OwnComments(ctx, told.thread, topic)
		if err != nil {
			return err
		}
		if (at < 0 || told.overtaken) && (len(own) == 0 || !strings.HasPrefix(own[0].Body, mark)) {
			// There is nothing to take back, or a later answer has taken its place.
			place.URL = ""
			if at < 0 && len(own) > 0 && t.inquiry.Kind == record.Bisection {
				place.Shown = told.digest()
				return nil
			}
		} else if place.URL, err = t.project.Write(ctx, told.thread, own, mark+"\n"+told.comment); err != nil {
			return err
		}
	}
	place.Withdrawn = at < 0
	for _, commit := range place.Statuses {
		status, holds := told.statuses[commit]
		if !holds && slices.ContainsFunc(tellings, func(other telling) bool { _, elsewhere := other.statuses[commit]; return elsewhere }) {
			continue
		}
		if !holds {
			status = t.withdrawnStatus()
		}
		status.Name, status.URL = t.statusName(), cmp.Or(t.page, place.URL)
		if err := t.project.SetStatus(ctx, commit, status); err != nil {
			return err
		}
	}
	place.Shown = told.digest()
	return nil
}
