// Package statemark names the mark that a state in a cluster leaves there. The store
// writes it, and the Kubernetes runtime reads it to leave the state alone.
package statemark

// JournalLabel is on each Secret and Lease of a stack's journal. Its value stands for
// the stack.
const JournalLabel = "reckon/journal"
