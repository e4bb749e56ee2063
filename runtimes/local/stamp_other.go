//go:build !linux && !darwin

package local

// Files are not stamped on this system.

func writeStamp(_, _ string) {}

func readStamp(string) string { return "" }
