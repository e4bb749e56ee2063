#!/bin/sh
# Installs what the tests run, unless it is there already. The Makefile calls it.
#
#   install.sh tools     the pinned programs, into $RECKON_TEST_TOOLS
#   install.sh browser   Chromium, from the system's packages
set -eu

pins='
etcd=3.4.16
golangci-lint=2.12.2
kubernetes-client=1.34.3
kubernetes-helm=4.2.0
kubernetes-server=1.34.3
minio-server=2025.01.20.14.49.07
opentofu=1.11.5
postgresql=18.6
terraform-provider-local=2.9.0
terraform-provider-null=3.3.0
terraform-provider-postgresql=1.26.0
terraform-provider-random=3.9.0
terraform-provider-tls=4.3.0
terraform-provider-vault=5.9.0
vault=2.0.1
'

# conda-forge has no sops, so it is built from its Go module.
sops_version=v3.13.3

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

pins_installed() {
	for pin in $pins; do
		ls "$RECKON_TEST_TOOLS/conda-meta/${pin%=*}-${pin#*=}"-*.json >/dev/null 2>&1 || return 1
	done
}

from_conda_forge() {
	pins_installed && return
	has micromamba || fail \
		'The test programs come from conda-forge, and micromamba, which installs them, is not on PATH.' \
		'It is a single file: "brew install micromamba", or see the installation page at mamba.readthedocs.io.' \
		'Without it, "go test ./..." runs the tests that need nothing but Go.'
	verb=create
	[ -d "$RECKON_TEST_TOOLS/conda-meta" ] && verb=install
	echo "Installing the test programs in $RECKON_TEST_TOOLS"
	# shellcheck disable=SC2086 # a word for each pin
	micromamba $verb --yes --quiet --prefix "$RECKON_TEST_TOOLS" --override-channels --channel conda-forge $pins
}

build_sops() {
	go version -m "$RECKON_TEST_TOOLS/bin/sops" 2>/dev/null | grep -q "getsops/sops/v3.$sops_version" && return
	echo "Building sops $sops_version, which takes a few minutes"
	GOBIN="$RECKON_TEST_TOOLS/bin" go install "github.com/getsops/sops/v3/cmd/sops@$sops_version"
}

tools() {
	from_conda_forge
	build_sops
}

browser() {
	has chromium && return
	has apt-get || fail 'The web page is tested in Chromium. Install it so that "chromium" is on PATH.'
	sudo=sudo
	[ "$(id -u)" = 0 ] && sudo=
	echo 'Installing Chromium with apt-get'
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium
}

case ${1:-} in
tools) tools ;;
browser) browser ;;
*) fail 'usage: install.sh tools|browser' ;;
esac
