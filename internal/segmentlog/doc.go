// Package segmentlog keeps a journal in a store that can create a name only once,
// such as a Kubernetes API server or S3. A [Bucket] is one stack's part of it.
//
// A bucket holds four kinds of object, and none is ever changed:
//
//	claim-ID         a claim, which stands for as long as its writer may append
//	log-AFTER-TURN   a segment: one appended batch, which follows the entry AFTER
//	pack-LAST-COUNT  a pack: segments merged, with the COUNT entries up to LAST
//	state-SEQ        a checkpoint, which is only a short cut
//
// A segment can be empty. Such a one moves the journal's first entry, or blocks
// the name that an earlier writer would use next. TURN counts the empty segments
// that came before it at the same entry.
//
// The rules, none of which rests on a clock:
//
//   - Two writers at the same entry want the same name, so the create is the fence.
//   - Merging frees those names, and a writer that slept through it could take one.
//     So a new writer stores its claim, deletes every other claim, and only then
//     finds the end of the journal. An append is acknowledged only if the writer's
//     claim still stands after the create. A writer merges only what it knew before
//     it last saw its claim standing.
//   - Claims sort first. So if a listing lacks the claim of a writer who was just
//     leaving, it shows all that this writer stored.
//   - A segment within the range of the packs means nothing, whoever wrote it.
//   - An object is deleted only once it is garbage, and garbage stays garbage
//     whatever happens next. So a delete or a create may land at any later time.
//   - An object becomes garbage in favor of one whose name sorts later. So a listing
//     that is made in order cannot miss both, even during a merge.
//   - A reader takes an object only in the version that it listed. If anything is
//     amiss it lists again, and reports damage if it finds the same once more.
//
// The [Lease] says who is running and when to take over. It also records how far
// the journal has reached, so that the loss of its newest object shows.
package segmentlog
