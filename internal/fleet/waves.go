package fleet

import (
	"fmt"
	"strconv"
	"strings"
)

// Waves says how much of a fleet is done by the end of each wave. Whatever is left
// makes one more wave, so no Waves means a single one.
type Waves []share

// share is a number of stacks, or a percentage of the fleet.
type share struct {
	amount    int
	isPercent bool
}

// ParseWaves reads text such as "1,10%,100%".
func ParseWaves(text string) (Waves, error) {
	var waves Waves
	// A number and a percentage cannot be compared before the fleet is known.
	highest := map[bool]int{}
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		digits, isPercent := strings.CutSuffix(part, "%")
		amount, err := strconv.Atoi(digits)
		switch {
		case err != nil || amount < 1 || (isPercent && amount > 100):
			return nil, fmt.Errorf("%.40q is neither a number of stacks nor a percentage from 1%% to 100%%; write the waves like 1,10%%,100%%", part)
		case amount <= highest[isPercent]:
			return nil, fmt.Errorf("the wave %s adds no stack; each wave counts those before it too, as in 1,10%%,100%%", part)
		}
		highest[isPercent] = amount
		waves = append(waves, share{amount, isPercent})
	}
	return waves, nil
}

// of returns how many stacks the share is in a fleet of the given size. A percentage is rounded up.
func (s share) of(size int) int {
	if s.isPercent {
		return (s.amount*size + 99) / 100
	}
	return min(s.amount, size)
}

// assign returns the wave of each place in a fleet. A wave that would be empty gets no number.
func (w Waves) assign(size int) []int {
	numbers := make([]int, 0, size)
	wave := 0
	everything := share{amount: size}
	for _, s := range append(w[:len(w):len(w)], everything) {
		if s.of(size) > len(numbers) {
			wave++
		}
		for len(numbers) < s.of(size) {
			numbers = append(numbers, wave)
		}
	}
	return numbers
}
