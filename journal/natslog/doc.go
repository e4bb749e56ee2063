// Package natslog keeps journals in NATS JetStream, for a team to share.
//
// The stream RECKON_JOURNAL holds each journal under reckon.journal.<name>, and
// RECKON_LEASES says under reckon.lease.<name> who is writing to it.
//
// The rules:
//
//   - The lease is a courtesy, and safety rests on no clock. Every message is
//     stored only if the one that its writer saw last is still the last, and a new
//     writer's first act is to store one. The writer before can then add nothing.
//   - One message is in flight at a time. If its answer is lost it is sent again,
//     which cannot store it twice, and if that is refused, it is read back to see
//     whose message took its place.
//   - Reads go to the stream's leader, and check that no entry is missing.
//   - A stream that could discard a message is not written to.
package natslog
