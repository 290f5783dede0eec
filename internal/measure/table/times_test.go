package table

import (
	"strings"
	"testing"
	"time"
)

// timesOf reads a table's times, in UTC and separated by spaces.
func timesOf(text string) (string, error) {
	rows, err := readAll(text)
	if err != nil {
		return "", err
	}
	stamps := make([]Stamp, len(rows))
	for i, row := range rows {
		stamps[i] = row.Stamp
	}
	times, err := ReadTimes(stamps)
	written := make([]string, len(times))
	for i, t := range times {
		written[i] = strings.TrimSuffix(t.UTC().Format(time.RFC3339), "T00:00:00Z")
	}
	return strings.Join(written, " "), err
}

func dateColumn(cells string) string {
	return "date;v\n" + strings.ReplaceAll(cells, "|", ";1\n") + ";1\n"
}

func TestSpellingsOfATime(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2025-03-24": {
			"2025-03-24", "2025-3-24", "2025/03/24", "2025.03.24", "2025. 3. 24.", "20250324", "45740", "3/24/2025", "03/24/25", "24/03/2025", "24-03-2025", "03-24-2025",
			"24.03.2025", "24.3.25", "24. 3. 2025", "24-Mar-25", "24-MAR-2025", "24 Mar 2025", "24 March 2025", "24/Mar/2025", "24. Mar 2025", "Mar 24, 2025", "Mar. 24, 2025",
			"March 24th, 2025", "24th March 2025", "Monday, March 24, 2025", "Mon 24/03/2025", "2025-Mar-24", "2025年3月24日", "24Mar2025",
		},
		"2025-03-24T14:30:00Z": {
			"2025-03-24T14:30:00Z", "2025-03-24T14:30", "2025-03-24 14:30:00.123", "2025-03-24 14:30:00,123", "2025-03-24 15:30:00+01", "2025-03-24T20:00:00+0530",
			"2025.03.24 15:30:00 +0100", "2025-03-24 15:30:00 +0100 CET", "2025-03-24T15:30:00+01:00[Europe/Berlin]", "2025-03-24 10:30 EDT", "2025-03-24 14:30:00 UTC",
			"3/24/2025 2:30 PM", "3/24/25, 2:30:00\u202fpm", "24/03/2025 14:30", "24.03.2025, 14:30:00", "24-Mar-25 14:30", "Mar 24, 2025 at 2:30 p.m.", "2025-03-25 12:30 AM +10:00",
			"Mon, 24 Mar 2025 07:30:00 -0700", "Mon Mar 24 15:30:00 2025 +0100", "Mon Mar 24 07:30:00 PDT 2025", "Mon Mar 24 14:30:00 2025", "Mon Mar 24 2025 15:30:00 GMT+0100 (CET)",
			"1742826600", "1742826600000", "1.7428266e9", "45740.6041666667", "45740,6041666667", "20250324143000", "20250324T143000Z", "20250324-143000", "2025-03-24_14-30-00",
		},
	} {
		for _, spelling := range spellings {
			if got, err := timesOf(dateColumn(spelling)); got != want {
				t.Errorf("%s gives %s, %v", spelling, got, err)
			}
		}
	}
}

func TestTheColumnSettlesADate(t *testing.T) {
	for text, want := range map[string]string{
		dateColumn("3/4/2025|3/13/2025"):                                 "2025-03-04 2025-03-13",
		dateColumn("3/4/2025|13/4/2025"):                                 "2025-04-03 2025-04-13",
		dateColumn("03.04.2025|04.04.2025"):                              "2025-04-03 2025-04-04",
		dateColumn("03.04.2025|03.13.2025"):                              "2025-03-04 2025-03-13",
		dateColumn("25/03/01|25/03/02"):                                  "2025-03-01 2025-03-02",
		dateColumn("24/03/25|25/03/25"):                                  "2025-03-24 2025-03-25",
		dateColumn("4/4/2025|2025-04-05"):                                "2025-04-04 2025-04-05",
		"time,date,v\n2:30 PM,2025-03-24,1\n":                            "2025-03-24T14:30:00Z",
		"release,night,v\n1.2.10,24 Mar 2025,1\n":                        "2025-03-24",
		"day,date,v\nMon,2025-03-24,1\n":                                 "2025-03-24",
		"time,v\n45745,1\n45744,1\n45743,1\n45742,1\n45741,1\n45740,1\n": "2025-03-29 2025-03-28 2025-03-27 2025-03-26 2025-03-25 2025-03-24",
	} {
		if got, err := timesOf(text); got != want {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
	late := dateColumn(strings.Repeat("3/4/2025|", 2*sampleRows) + "13/4/2025")
	if got, err := timesOf(late); !strings.HasPrefix(got, "2025-04-03") {
		t.Errorf("a column that its last row settles gives %.20s, %v", got, err)
	}
}

func TestUnsettledDatesAreRefused(t *testing.T) {
	for cells, want := range map[string]string{
		"3/3/2025|3/4/2025":    "line 3: 3/4/2025 may be 3 April or 4 March, and no other date shows which; write the dates as 2025-03-24",
		"13/4/2025|4/14/2025":  "line 3 has the month first (4/14/2025) and line 2 the day (13/4/2025)",
		"2025-03-01|yesterday": `line 3: "yesterday" is not a date`,
		"30/02/2025":           "is not a date",
		"2025-03-01 10:00 IST": "line 2: the time zone IST is not known",
		"24-Mar":               "is not a date",
		"2025-03-01 25:00":     "is not a date",
	} {
		if got, err := timesOf(dateColumn(cells)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %s, %v", cells, got, err)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{"3/4/25 2:30 PM|13/4/2025", "Mon Mar 24 07:30:00 PDT 2025", "45740.5|24-Mar-25"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cells string) {
		if _, err := timesOf(dateColumn(cells)); err != nil && !strings.Contains(err.Error(), "line") && !strings.Contains(err.Error(), "no table") {
			t.Fatalf("no line in %q", err)
		}
	})
}

func TestOneUnknownZoneStillGivesAnOrder(t *testing.T) {
	stamps := []Stamp{{When: "2025-03-01 10:00 IST"}, {When: "2025-03-01 09:00 IST"}}
	if readings, err := Readings(stamps); err != nil || !readings[0][1].Before(readings[0][0]) {
		t.Errorf("got %v, %v", readings, err)
	}
	if _, err := Readings(append(stamps, Stamp{When: "2025-03-01 08:00 UTC"})); err == nil {
		t.Error("an unknown zone beside another was taken")
	}
}
