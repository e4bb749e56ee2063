package snapshot

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Point names a moment in a stack's history by one of its fields. The zero Point
// is the latest.
type Point struct {
	// Run is the end of that run.
	Run int
	// Seq is just after that entry.
	Seq uint64
	// Time is just after the last entry written by then.
	Time time.Time
	// Start is before the first entry.
	Start bool
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04 Z07:00",
}

// pointWords takes back the words that reckon itself puts before a number.
var pointWords = strings.NewReplacer("run ", "", "Run ", "", "entry ", "@", "Entry ", "@")

// ParsePoint reads a run ("7" or "run 7", and "0" for the start), an entry ("@120"
// or "entry 120"), "latest", or a time as [ParseTime] does. Spaces around it are ignored.
func ParsePoint(typed string, now time.Time) (Point, error) {
	text := pointWords.Replace(strings.Join(strings.Fields(typed), " "))
	if text == "latest" {
		return Point{}, nil
	}
	run, err := strconv.Atoi(text)
	if err == nil && run >= 0 {
		return Point{Run: run, Start: run == 0}, nil
	}
	if number, ok := strings.CutPrefix(text, "@"); ok {
		if seq, err := strconv.ParseUint(number, 10, 64); err == nil {
			return Point{Seq: seq, Start: seq == 0}, nil
		}
	}
	t, err := ParseTime(text, now)
	if err != nil {
		return Point{}, fmt.Errorf("%q is not a point in the history; give a run (7), an entry (@120), a time (14:05, 2026-03-01T14:05), an age (90m, 2d) or latest", typed)
	}
	return Point{Time: t}, nil
}

// ParseTime reads a date with or without a time, the latest time of day ("14:05")
// that is not after now, or an age ("90m", "2d"). With no zone it is in now's.
func ParseTime(text string, now time.Time) (time.Time, error) {
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	age, err := time.ParseDuration(text)
	if err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time; give one like 14:05, 2026-03-01 or 2026-03-01T14:05, or an age like 90m or 2d", text)
}

func (p Point) String() string {
	switch {
	case p.Start:
		return "the start"
	case p.Run > 0:
		return fmt.Sprintf("run %d", p.Run)
	case p.Seq > 0:
		return fmt.Sprintf("entry %d", p.Seq)
	case !p.Time.IsZero():
		return p.Time.Format(time.RFC3339)
	}
	return "the latest entry"
}
