#!/bin/sh
# Installs what the tests run, unless it is there already. The Makefile calls it.
#
#   install.sh tools     the pinned programs, into $RECKON_TEST_TOOLS
#   install.sh browser   Chromium, from the system's packages
set -eu

postgresql=postgresql=18.6

pins="
$postgresql
actionlint=1.7.12
etcd=3.4.16
golangci-lint=2.12.2
helmfile=1.5.2
kubernetes-client=1.34.3
kubernetes-helm=4.2.0
kubernetes-server=1.34.3
minio-server=2025.01.20.14.49.07
moto=5.1.22
openssh=10.5p1
opentofu=1.11.5
terraform-provider-aws=6.46.0
terraform-provider-local=2.9.0
terraform-provider-null=3.3.0
terraform-provider-postgresql=1.26.0
terraform-provider-random=3.9.0
terraform-provider-tls=4.3.0
terraform-provider-vault=5.9.0
vault=2.0.1
"

# conda-forge has no sops, so it is built from its Go module.
sops_version=v3.13.3

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

# installed PREFIX PIN... succeeds if the folder has every one of the packages.
installed() {
	folder=$1
	shift
	for pin in "$@"; do
		ls "$folder/conda-meta/${pin%=*}-${pin#*=}"-*.json >/dev/null 2>&1 || return 1
	done
}

# from_conda_forge PREFIX PIN... installs packages in a folder.
from_conda_forge() {
	installed "$@" && return
	prefix=$1
	shift
	has micromamba || fail \
		'The test programs come from conda-forge, and micromamba, which installs them, is not on PATH.' \
		'It is a single file: "brew install micromamba", or see the installation page at mamba.readthedocs.io.' \
		'Without it, "go test ./..." runs the tests that need nothing but Go.'
	verb=create
	[ -d "$prefix/conda-meta" ] && verb=install
	echo "Installing the test programs in $prefix"
	micromamba $verb --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

build_sops() {
	go version -m "$RECKON_TEST_TOOLS/bin/sops" 2>/dev/null | grep -q "getsops/sops/v3.$sops_version" && return
	echo "Building sops $sops_version, which takes a few minutes"
	GOBIN="$RECKON_TEST_TOOLS/bin" go install "github.com/getsops/sops/v3/cmd/sops@$sops_version"
}

tools() {
	# shellcheck disable=SC2086 # a word for each pin
	from_conda_forge "$RECKON_TEST_TOOLS" $pins
	# PostgreSQL does not run as root, and no other user can read root's home folder.
	# The package testpostgres has this path too.
	if [ "$(id -u)" = 0 ]; then
		from_conda_forge /opt/reckon-postgresql "$postgresql"
	fi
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
