// Package render turns the API's documents into words for people, so that the
// terminal, the report and the pages say each thing alike. It reads and decides
// nothing. What it returns is plain text that may hold users' own; its parts
// (terminal, markdown) and the dashboard lay that out and escape it.
package render
