package record

// AwaitedRun is a run that is checked out, and waits for a person to make it.
type AwaitedRun struct {
	Run
	Folder string
}

// WaitsForPerson is the reason for which such a run waits.
const WaitsForPerson = "a person is to make it"
