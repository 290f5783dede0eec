package dispatch

import (
	"strings"
	"testing"
	"time"
)

func TestOnlyACommandFarBeyondAllOthersIsOverdue(t *testing.T) {
	if said := overdue(12*time.Second, 0.039); !strings.Contains(said, "over 12") || !strings.Contains(said, "39") || !strings.Contains(said, "--timeout") {
		t.Errorf("it says %q", said)
	}
	if said := overdue(time.Hour, 0) + overdue(3*time.Minute, 60); said != "" {
		t.Errorf("of a first run, or one three times as long as another, it says %q", said)
	}
}
