package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"bisectd/internal/measure"
)

const formatOwn = "bisectd"

// readOwn reads what Report.WriteJSON writes.
func readOwn(s *scanner, data []byte) error {
	var report Report
	if err := json.Unmarshal(data, &report); err != nil {
		return err
	}
	c := s.collector(formatOwn)
	for _, m := range report.Measurements {
		if !slices.Contains([]measure.Direction{"", measure.Higher, measure.Lower}, m.Worse) {
			return fmt.Errorf("worse cannot be %.40q; write higher or lower", m.Worse)
		}
		c.addWorse(m.Name, measure.UnitOf(m.Unit), m.Worse, m.Values...)
	}
	for _, test := range report.Tests {
		if !slices.Contains([]measure.Status{measure.Passed, measure.Failed, measure.Skipped}, test.Status) {
			return fmt.Errorf("a test's status cannot be %.40q; write passed, failed or skipped", test.Status)
		}
		c.addTest(test.Name, test.Status)
	}
	c.commit = cmp.Or(c.name(commitIn(report.Commit)), c.commit)
	return nil
}
