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
	c := s.collector(formatKubernetes)
	return eachIn(data, "dataItems", func(item dataItem) {
		// These count the samples, and differ from run to run.
		delete(item.Labels, "Count")
		delete(item.Labels, "SlowCount")
		labels, unit := withLabels("", item.Labels), measure.UnitOf(item.Unit)
		for statistic, values := range sorted(item.Data) {
			c.add(labels+" "+statistic, unit, values...)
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
