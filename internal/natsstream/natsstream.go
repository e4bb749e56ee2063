// Package natsstream sizes the streams that reckon makes, for an account that requires
// a limit on each, as hosted accounts do.
package natsstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
)

// Share is the percentage of an account's storage that a stream reserves.
type Share int64

// The shares leave a quarter of the account to its other uses.
const (
	Journal     Share = 40
	Events      Share = 20
	Checkpoints Share = 15
	// Leases take next to nothing, and get the smallest size.
	Leases Share = 0
)

const (
	// largestAccount is the most storage that the shares are taken of.
	largestAccount = 10 << 30
	smallestSize   = 256 << 10
)

// The server's codes for a stream's size.
const (
	codeNoPeers          jetstream.ErrorCode = 10005 // also when no server has the room
	codeNoResources      jetstream.ErrorCode = 10023
	codeNoStorage        jetstream.ErrorCode = 10047
	codeMaxBytesRequired jetstream.ErrorCode = 10113
)

// Create calls create with no limit on the stream's size. If the account requires one,
// it calls it again with the stream's share, and then with less for as long as there is
// no room for that.
func Create[T any](ctx context.Context, js jetstream.JetStream, share Share, replicas int, create func(maxBytes int64) (T, error)) (T, error) {
	created, err := create(0)
	if codeOf(err) != codeMaxBytesRequired {
		return created, err
	}
	account, err := natsretry.Do(ctx, js.Conn(), js.AccountInfo)
	if err != nil {
		return created, fmt.Errorf("the account requires max_bytes, and its limits cannot be read: %w", err)
	}
	for size := sizeFor(account, share, replicas); ; size /= 2 {
		created, err = create(size)
		if !lacksRoom(err) || size/2 < smallestSize {
			return created, err
		}
	}
}

func sizeFor(account *jetstream.AccountInfo, share Share, replicas int) int64 {
	// An account has limits for each number of replicas, or one set that counts every replica.
	limits := account.Limits
	storage := limits.MaxStore / int64(replicas)
	if tier, ok := account.Tiers[fmt.Sprint("R", replicas)]; ok {
		limits = tier.Limits
		storage = limits.MaxStore
	}
	if storage <= 0 || storage > largestAccount {
		storage = largestAccount
	}
	size := max(storage*int64(share)/100, smallestSize)
	if limits.StoreMaxStreamBytes > 0 {
		size = min(size, limits.StoreMaxStreamBytes)
	}
	return size
}

func lacksRoom(err error) bool {
	code := codeOf(err)
	return code == codeNoStorage || code == codeNoResources || code == codeNoPeers
}

func codeOf(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}
