package format

import (
	"encoding/json"
	"path"

	"bisectd/internal/measure"
)

const formatKubernetes = "k8s-perfdata"

type dataItem struct {
	Data   map[string]numbers
	Unit   string
	Labels map[string]any
}

// readDataItems reads the perf data of clusterloader2, scheduler_perf and the node tests.
func readDataItems(s *scanner, data []byte) error {
	return addDataItems(data, "", s.collector(formatKubernetes).add)
}

// readLabelledDataItems reads a set that has labels of its own. They follow its items, so that takes a second pass.
func readLabelledDataItems(s *scanner, data []byte) error {
	var set struct{ Labels map[string]any }
	if err := json.Unmarshal(data, &set); err != nil {
		return err
	}
	// The node tests write the same names for each test, in a file of its own. The
	// other labels of a whole set may change from run to run, and its node always does.
	test := withLabels("", map[string]any{"test": set.Labels["test"]})
	delete(set.Labels, "test")
	delete(set.Labels, "node")
	add := s.collector(formatKubernetes).add
	if len(set.Labels) > 0 {
		add = s.section(formatKubernetes, withLabels("", set.Labels)).add
	}
	return addDataItems(data, test, add)
}

func addDataItems(data []byte, test string, add func(string, measure.Unit, ...float64)) error {
	return eachIn(data, "dataItems", func(item dataItem) {
		// These count the samples, and differ from run to run.
		delete(item.Labels, "Count")
		delete(item.Labels, "SlowCount")
		labels, unit := withLabels(test, item.Labels), measure.UnitOf(item.Unit)
		for statistic, values := range sorted(item.Data) {
			add(labels+" "+statistic, unit, values...)
		}
	})
}

// readResourceUsage reads a ResourceUsageSummary. The names of nodes and pods
// change from run to run, so containers of one name are pooled.
func readResourceUsage(s *scanner, data []byte) error {
	var percentiles map[string][]struct {
		Name     string
		CPU, Mem numbers
	}
	if err := json.Unmarshal(data, &percentiles); err != nil {
		return err
	}
	c := s.collector(formatKubernetes)
	for percentile, containers := range sorted(percentiles) {
		for _, container := range containers {
			name := path.Base(container.Name)
			c.add(name+" CPU Perc"+percentile, measure.UnitOf("cores"), container.CPU...)
			c.add(name+" Mem Perc"+percentile, inBytes, container.Mem...)
		}
	}
	return nil
}

func readSchedulingThroughput(s *scanner, data []byte) error {
	var statistics map[string]numbers
	if err := json.Unmarshal(data, &statistics); err != nil {
		return err
	}
	for statistic, values := range sorted(statistics) {
		s.collector(formatKubernetes).add("SchedulingThroughput "+statistic, measure.UnitOf("pods/s"), values...)
	}
	return nil
}
