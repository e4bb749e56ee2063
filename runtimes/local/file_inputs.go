package local

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/reckon/reckon/journal/resource"
)

// maxContent bounds a file's content, which the journal holds.
const maxContent = 16 << 20

type fileInputs struct {
	content string
	mode    fs.FileMode
}

func readFileInputs(inputs resource.Body) (fileInputs, error) {
	a := readAttributes(inputs)
	a.require("path", "out/settings.ini")
	a.text("path")
	if resource.Contains[resource.Secret](inputs["path"]) {
		a.faultf("attribute path holds a secret, but a file's path is recorded in clear")
	}
	in := fileInputs{content: a.text("content"), mode: 0o644}
	if len(in.content) > maxContent {
		a.faultf("attribute content has %d bytes, and the limit is %d", len(in.content), maxContent)
	}
	if resource.Contains[resource.Secret](inputs["content"]) {
		in.mode = 0o600
	}
	written := a.get("mode")
	if written != nil && !isReference(written) {
		mode, ok := parseMode(written)
		if !ok {
			a.faultf(`attribute mode must be octal permissions that let the owner read, in quotes, like "0644"`)
		}
		in.mode = mode
	}
	return in, a.err()
}

// parseMode reads octal text, or the number that YAML makes of a bare 0644.
func parseMode(v any) (fs.FileMode, bool) {
	const permissionBits = 9
	base := 10
	if _, isText := v.(string); isText {
		base = 8
	}
	n, err := strconv.ParseUint(fmt.Sprint(v), base, permissionBits)
	// Typed without the leading zero, these are valid but grant far more than was meant.
	mistyped := base == 10 && slices.Contains([]uint64{400, 440, 444, 500}, n)
	ownerReads := n&0o400 != 0
	return fs.FileMode(n), err == nil && !mistyped && ownerReads
}

func formatMode(mode fs.FileMode) string { return fmt.Sprintf("%04o", mode.Perm()) }
