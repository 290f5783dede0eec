package web

import (
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/record"
)

// recentEvents is how much of the activity is shown unasked.
const recentEvents = 20

// event is an act of a person or a conclusion, and the other is nil.
type event struct {
	Act        *api.Act
	Conclusion *api.Decision
	At         time.Time
	// Runs holds those that the act voided, restored or added.
	Runs []api.Run
}

// activity lists an inquiry's acts and conclusions, the newest first.
func activity(acts []api.Act, decisions []api.Decision, runs []api.Run) []event {
	var events []event
	for _, act := range acts {
		e := event{Act: &act, At: act.At}
		for _, run := range runs {
			if slices.Contains(act.Runs, run.ID) {
				e.Runs = append(e.Runs, run)
			}
		}
		events = append(events, e)
	}
	for _, decision := range decisions {
		if decision.Answer != "" {
			events = append(events, event{Conclusion: &decision, At: decision.At})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	slices.Reverse(events)
	return events
}

// voiding returns the act by which a run is voided, or nil.
func voiding(acts []api.Act, run api.Run) *api.Act {
	for _, act := range slices.Backward(acts) {
		if run.Voided && record.Verb(act.Verb).Voids() && slices.Contains(act.Runs, run.ID) {
			return &act
		}
	}
	return nil
}
