package store

import "errors"

func openShared(Options) (place, error) {
	return nil, errors.New("this build keeps state only in a folder")
}
