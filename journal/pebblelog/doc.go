// Package pebblelog keeps a journal in a folder, in a Pebble database.
//
// The folder holds Pebble's own files, with these keys:
//
//	'e' + the entry's number, 8 bytes, big-endian   the frame
//	'v'                                             this layout's version, 1 byte
//
// and one file of ours, the mark, which says what has been acknowledged.
//
// The rules:
//
//   - The mark is written after a sync and never before, so it can lag but cannot
//     lead. What is torn beyond it was never acknowledged, and is dropped. What is
//     missing within it is a [journal.DamageError], and the folder is left as found.
//   - After one failed write or sync nothing more reaches the disk, which is then
//     as a crash would have left it. The log answers with that error until it is
//     opened again.
//   - A [Reader] takes no lock and writes nothing, so it cannot delay the writer.
package pebblelog
