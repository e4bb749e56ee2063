package main

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestTableGivesMediansRatiosAndFailures(t *testing.T) {
	took := func(seconds ...int64) map[string][]usage {
		var samples []usage
		for _, s := range seconds {
			wall := time.Duration(s) * time.Second
			samples = append(samples, usage{Wall: wall, CPU: wall / 2, PeakBytes: s * 10e6})
		}
		return map[string][]usage{create: samples}
	}
	got := table([]*result{
		{name: "floor", cases: []string{create}, samples: took(9, 1, 2)},
		{name: "reckon", samples: took(3, 4, 3), requests: map[string][]int{create: {1004}}},
		{name: "helm", failure: errors.New("create: too\nlong")},
	})
	for _, want := range []string{
		"| create | floor | 2.00 | 1.00–9.00 | 1.00 | 1.00 | 20 |  |\n",
		"| create | reckon | 3.00 | 3.00–4.00 | 1.50 | 1.50 | 30 | 1004 |\n",
		"| create | helm | failed |",
		"helm failed in create: too long\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
