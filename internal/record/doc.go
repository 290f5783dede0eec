// Package record holds the things that bisectd stores, and the rules that follow
// from their states alone: inquiries, runs, jobs, pools, series, regressions and
// notifications. It is pure; package store reads and writes them.
package record
