package event

import "time"

// FormatTime writes Unix milliseconds as RFC 3339, in UTC.
func FormatTime(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
