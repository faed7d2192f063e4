# Other kernels, libraries and compilers. `make test-all` has the kernels, and the oldest Debian; this
# target has each Debian, and clang.
.PHONY: test-distributions
test-distributions: $(NODE_TOOLS)
	@.make/install-packages build test test-all
	node --test --test-reporter=spec tests/distributions/every.test.mjs

# The guests have this machine's libc, as their workloads are built here.
build/roots/linux-5.10.ready: PACKAGES := bullseye amd64 linux-image-amd64
build/roots/linux-6.12.ready: PACKAGES := trixie amd64 linux-image-amd64
build/roots/amd64.ready: PACKAGES = $(shell . /etc/os-release && echo $$VERSION_CODENAME) amd64 busybox-static libc6
build/roots/old-sqlite.ready: PACKAGES = bullseye $(shell dpkg --print-architecture) libsqlite3-0
test-all-programs: $(patsubst %,build/roots/%.ready,linux-5.10 linux-6.12 amd64 old-sqlite)

build/roots/systemd.ready: PACKAGES = $(shell . /etc/os-release && echo $$VERSION_CODENAME) amd64 busybox-static systemd
test-all-programs: build/roots/systemd.ready
