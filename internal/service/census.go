package service

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/record"
	"bisectd/internal/store"
)

// censusTimeout is below Prometheus's own for a scrape.
const censusTimeout = 5 * time.Second

// census shows what the database holds at each scrape, so every server shows the same.
type census struct{ store *store.Store }

// Describe says nothing, which lets Collect leave out what it cannot read.
func (census) Describe(chan<- *prometheus.Desc) {}

func (c census) Collect(metrics chan<- prometheus.Metric) {
	show := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("bisectd_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { show(prometheus.GaugeValue, name, help, value, nil) }
	byState := func(name, help string, counts map[string]int) {
		for state, count := range counts {
			show(prometheus.GaugeValue, name, help, float64(count), prometheus.Labels{"state": state})
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	now, err := c.store.Census(ctx)
	up := 0.0
	if err == nil && c.store.Outage() == nil {
		up = 1
	}
	gauge("database_up", "1 while Postgres answers and takes writes.", up)
	if err != nil {
		return
	}
	byState("inquiries", "Bisections, comparisons and measurements that have not ended.", map[string]int{"queued": now.Queued, "running": now.Running, "paused": now.Paused})
	gauge("inquiries_stuck", "Those that cannot go on, and say why.", float64(now.Stuck))
	byState("runs_in_flight", "Runs that have no result yet.", map[string]int{"queued": now.RunsQueued, "running": now.RunsRunning})
	gauge("queue_wait_seconds", "How long the oldest run that could start has waited.", now.LongestWait.Seconds())
	show(prometheus.CounterValue, "runs_total", "Runs that were planned or pushed.", float64(now.RunsMade), nil)
	gauge("workers", "Processes that hold or may take leases.", float64(now.Workers))
	gauge("notifications_pending", "Notifications that are still to be delivered.", float64(now.NotificationsPending))
	gauge("database_bytes", "The size of the database.", float64(now.DatabaseBytes))
}

var (
	memberState    = prometheus.NewDesc("bisectd_pool_member_state", "1 for the state that a pool's member is in.", []string{"pool", "member", "state"}, nil)
	memberSeconds  = prometheus.NewDesc("bisectd_pool_member_state_seconds", "How long it has been in that state.", []string{"pool", "member"}, nil)
	memberAttempts = prometheus.NewDesc("bisectd_pool_member_attempts_total", "Its attempts, by how they ended.", []string{"pool", "member", "ending"}, nil)
	poolQueued     = prometheus.NewDesc("bisectd_pool_queued_runs", "The runs that wait for a member.", []string{"pool"}, nil)
)

// poolCensus reads the pools at each scrape.
type poolCensus struct{ store *store.Store }

// Describe says nothing, which lets Collect leave out what it cannot read.
func (poolCensus) Describe(chan<- *prometheus.Desc) {}

func (c poolCensus) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	pools, err := c.store.ListPools(ctx, "")
	if err != nil {
		return
	}
	for _, pool := range pools {
		metrics <- prometheus.MustNewConstMetric(poolQueued, prometheus.GaugeValue, float64(pool.Queued), pool.Name)
		for _, m := range pool.Members {
			add := func(about *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
				metrics <- prometheus.MustNewConstMetric(about, kind, value, append([]string{pool.Name, m.Spec.Name}, labels...)...)
			}
			for _, state := range store.MemberStates {
				add(memberState, prometheus.GaugeValue, map[record.MemberState]float64{m.State: 1}[state], string(state))
			}
			add(memberSeconds, prometheus.GaugeValue, max(0, time.Since(m.ChangedAt).Seconds()))
			add(memberAttempts, prometheus.CounterValue, float64(m.Results), string(record.WithResult))
			add(memberAttempts, prometheus.CounterValue, float64(m.Faults), string(record.WithFault))
		}
	}
}
