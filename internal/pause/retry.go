package pause

import (
	"net/http"
	"strconv"
	"time"
)

// longestAsked bounds what a receiver may ask for, since its clock or its unit may be wrong.
const longestAsked = 24 * time.Hour

// Asked returns how long a response says to wait before the next request, or 0.
func Asked(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	var wait time.Duration
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(value); err == nil {
		wait = date.Sub(now)
	}
	return min(max(wait, 0), longestAsked)
}
