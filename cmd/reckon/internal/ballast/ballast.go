// Package ballast holds memory that is never touched. It takes no room, but the garbage
// collector counts it, and so leaves a small heap alone.
//
// The package must import nothing. Go then starts it before the libraries, whose own start
// would otherwise be held up by collections for a quarter of its time.
package ballast

// Weight is the memory. Setting it to nil lets go of it.
var Weight = make([]byte, 30<<20)
