package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

// VerifySignatures checks who has signed the journal, as [snapshot.VerifySignatures] does.
func (j *Journal) VerifySignatures(ctx context.Context, signers *sign.Signers) (snapshot.Signatures, error) {
	return snapshot.VerifySignatures(ctx, j.stored.Log, signers)
}

// Witness says how far a stack's stored events bear its journal out.
type Witness struct {
	// Through is the last entry whose event is stored.
	Through uint64 `json:"throughSeq"`
	// Earlier lists the other journals that have had the stack's name.
	Earlier []string `json:"earlierJournals,omitempty"`
}

// storedEvent is what an event says of its entry.
type storedEvent struct {
	journal.Position
	run int
}

// VerifyEvents compares the journal with the events that [Options.Events] has stored of it.
// Those are a second copy of its hashes, so they show a tail that was cut off or rewritten.
func (j *Journal) VerifyEvents(ctx context.Context) (Witness, error) {
	// The events are read first, since a run may be adding to both.
	byJournal, latest, err := j.storedEvents(ctx)
	if err != nil {
		return Witness{}, err
	}
	first, _, err := j.stored.Log.Bounds(ctx)
	if err != nil {
		return Witness{}, err
	}
	var id string
	var last uint64
	var stored []storedEvent
	for e, err := range journal.Entries(ctx, j.stored.Log, journal.Position{Seq: max(first, 1) - 1}) {
		if err != nil {
			return Witness{}, err
		}
		if id == "" {
			id = e.Journal
			stored = byJournal[id]
		}
		for ; len(stored) > 0 && stored[0].Seq <= e.Seq; stored = stored[1:] {
			if stored[0].Seq == e.Seq && stored[0].Hash != e.Hash {
				return Witness{}, fmt.Errorf("entry %d, of run %d, is not the one whose event is stored, so the journal was rewritten from there", e.Seq, e.Run)
			}
		}
		last = e.Seq
	}
	switch {
	case latest == "":
		return Witness{}, errors.New("the server has no event of it to compare with; check that its runs send their events there")
	case latest != id:
		return Witness{}, fmt.Errorf("its latest events are of the journal %s, and this is the journal %s, so the whole history was replaced", latest, id)
	case len(stored) > 0:
		end := stored[len(stored)-1]
		return Witness{}, fmt.Errorf("the journal ends at entry %d, and events are stored up to entry %d of run %d, so its tail was cut off", last, end.Seq, end.run)
	}
	witness := Witness{Through: byJournal[id][len(byJournal[id])-1].Seq}
	delete(byJournal, id)
	witness.Earlier = slices.Sorted(maps.Keys(byJournal))
	return witness, nil
}

// storedEvents returns the stack's events by journal, and the journal of the last one.
func (j *Journal) storedEvents(ctx context.Context) (byJournal map[string][]storedEvent, latest string, err error) {
	if j.options.Events.URL == "" {
		return nil, "", ErrNoEventServer
	}
	conn, err := natsconn.Connect(j.options.Events)
	if err != nil {
		return nil, "", err
	}
	defer conn.Close()
	byJournal = map[string][]storedEvent{}
	for e, err := range events.Subscribe(ctx, conn, events.Subscription{Stacks: []string{j.Name()}, StopAtEnd: true}) {
		if err != nil {
			return nil, "", err
		}
		byJournal[e.Journal] = append(byJournal[e.Journal], storedEvent{journal.Position{Seq: e.Seq, Hash: e.Hash}, e.Run})
		latest = e.Journal
	}
	return byJournal, latest, ctx.Err()
}
