package format

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatJUnit = "junit"

type junitCase struct {
	name   string
	status measure.Status
	time   string
	isTodo bool
}

type junitSuite struct {
	name string
	// countsDisabled tells Node's suites from pytest's, whose class is "test" for a file test.py.
	countsDisabled bool
}

// classOf returns what stands before a case's name. Node gives every case the
// class "test", and says only by its suites where it belongs.
func classOf(tag xml.StartElement, suites []junitSuite) string {
	class := attribute(tag, "classname")
	if len(suites) == 0 {
		return class
	}
	inner := suites[len(suites)-1]
	if class != "test" || !inner.countsDisabled {
		return cmp.Or(class, inner.name)
	}
	class = ""
	for _, suite := range suites {
		class = measure.TidyName(qualified(class, suite.name))
	}
	return class
}

// readJUnit reads the cases of suites nested to any depth. The suites' own counts are often wrong, and are not used.
func readJUnit(c *collector, decoder *xml.Decoder) error {
	decoder.Entity = xml.HTMLEntity
	var suites []junitSuite
	var test *junitCase
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch tag := token.(type) {
		case xml.StartElement:
			switch name := tag.Name.Local; {
			case name == "testsuite":
				suites = append(suites, junitSuite{attribute(tag, "name"), attribute(tag, "disabled") != ""})
			case name == "testcase":
				test = newJUnitCase(tag, suites)
			case test == nil, test.isTodo:
			// Node runs a todo test, and its failure fails nothing.
			case name == "skipped" && attribute(tag, "type") == "todo":
				test.status, test.isTodo = measure.Skipped, true
			// A test that passed only when it was run again did fail.
			case name == "failure" || name == "error" || name == "flakyFailure" || name == "flakyError":
				test.status = measure.Failed
			case name == "skipped" && test.status != measure.Failed:
				test.status = measure.Skipped
			}
		case xml.EndElement:
			if tag.Name.Local == "testsuite" {
				suites = suites[:len(suites)-1]
			} else if tag.Name.Local == "testcase" && test != nil {
				c.addTest(test.name, test.status, test.seconds()...)
				test = nil
			}
		}
	}
}

func newJUnitCase(tag xml.StartElement, suites []junitSuite) *junitCase {
	name, class := strings.TrimSpace(attribute(tag, "name")), strings.TrimSpace(classOf(tag, suites))
	if class == name || strings.HasPrefix(name, class+".") {
		class = ""
	}
	test := &junitCase{name: qualified(class, name), status: measure.Passed, time: attribute(tag, "time")}
	// GoogleTest, CTest and Ginkgo say it in an attribute.
	switch status := strings.ToLower(attribute(tag, "status")); {
	case slices.Contains([]string{"notrun", "disabled", "skipped", "pending"}, status):
		test.status = measure.Skipped
	case status == "fail" || status == "failed":
		test.status = measure.Failed
	}
	return test
}

// seconds returns the case's time, if it has one. Runners write three decimals,
// so the comma of 1,234 is decimal; grouped times have both marks.
func (t *junitCase) seconds() []float64 {
	q, ok := measure.ParseQuantity(t.time)
	if !ok {
		return nil
	}
	return []float64{q.Unit.Convert(q.Value(q.Unsettled))}
}

func attribute(tag xml.StartElement, name string) string {
	for _, a := range tag.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
