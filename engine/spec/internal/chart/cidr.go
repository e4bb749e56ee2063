package chart

import (
	"fmt"
	"net"
	"strconv"

	"github.com/apparentlymart/go-cidr/cidr"
)

// This file holds the template functions that do arithmetic on addresses. They have the
// names, the arguments and the results of Terraform's. A number may be of any type, since
// those of a values file are floats.

// cidrSubnet returns the subnet of the given number, whose prefix is longer by newBits.
func cidrSubnet(prefix string, newBits, number any) (string, error) {
	_, network, err := net.ParseCIDR(prefix)
	if err != nil {
		return "", err
	}
	bits, errBits := strconv.ParseUint(fmt.Sprint(newBits), 10, 7)
	index, errIndex := strconv.ParseUint(fmt.Sprint(number), 10, 31)
	if errBits != nil || errIndex != nil {
		return "", fmt.Errorf("%v and %v must be whole numbers that are not negative", newBits, number)
	}
	subnet, err := cidr.Subnet(network, int(bits), int(index))
	if err != nil {
		return "", err
	}
	return subnet.String(), nil
}

// cidrHost returns the address of the given number in a network. A negative number counts
// from its end.
func cidrHost(prefix string, number any) (string, error) {
	_, network, err := net.ParseCIDR(prefix)
	if err != nil {
		return "", err
	}
	index, err := strconv.Atoi(fmt.Sprint(number))
	if err != nil {
		return "", fmt.Errorf("%v must be a whole number", number)
	}
	host, err := cidr.Host(network, index)
	if err != nil {
		return "", err
	}
	return host.String(), nil
}
