package dispatch

import "testing"

func TestATimedAttemptHasTheMachineToItselfAndIsNotStarved(t *testing.T) {
	folder := t.TempDir()
	first, second, timed, later := newTurn(folder, false), newTurn(folder, false), newTurn(folder, true), newTurn(folder, false)
	if !first.try() || !second.try() {
		t.Fatal("untimed attempts do not share the machine")
	}
	if timed.try() || later.try() {
		t.Fatal("a timed attempt began beside others, or a later one passed it")
	}
	first.end()
	second.end()
	if later.try() || !timed.try() || later.try() {
		t.Fatal("the timed attempt is not next, or not alone")
	}
	if timed.end(); !later.try() {
		t.Error("the machine is not free again")
	}
	later.end()
}
