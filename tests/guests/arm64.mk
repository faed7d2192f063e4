# What tests/all/arm64.test.mjs boots: Fireside and its workloads, built for aarch64.
ARM := build/arm64
ARM_ROOT := build/roots/bookworm-arm64
ARM_CC := aarch64-linux-gnu-gcc
ARM_CXX := aarch64-linux-gnu-g++

$(ARM_ROOT).ready: .make/libraries
$(ARM_ROOT).ready: PACKAGES = bookworm arm64 busybox-static python3-minimal libstdc++-12-dev \
	$(filter %-dev,$(shell awk '!/^\#/ { print $$2 }' .make/libraries))
# Debian 13's libc and Python are built with branch protection, and it has a kernel with large pages.
build/roots/trixie-arm64.ready: PACKAGES := trixie arm64 python3-minimal libstdc++6
build/roots/linux-6.1-arm64.ready: PACKAGES := bookworm arm64 linux-image-arm64
build/roots/linux-6.12-arm64-16k.ready: PACKAGES := trixie arm64 linux-image-arm64-16k

$(ARM)/build/fireside: $(ARM_ROOT).ready always
	+@.make/cross-build $(ARM) aarch64-linux-gnu $(ARM_ROOT) CFLAGS=-O1 WERROR=-Werror build/fireside portable

# $(call arm_program,NAME,SOURCE,COMPILER AND FLAGS,LIBRARIES)
define arm_program
ARM_PROGRAMS += $(ARM)/programs/$1
$(ARM)/programs/$1: tests/$2 tests/workloads/stacks/burn.h tests/workloads/workload.h include/fireside.h $4
	@mkdir -p $$(@D)
	@echo "  CC  $$@"
	@$3 -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls -Iinclude -pthread $$< $4 -o $$@
endef

PROTECTED := -mbranch-protection=standard
$(foreach name,allocations counts deny every_call locks traps waits, \
	$(eval $(call arm_program,$(name),workloads/$(name).c,$(ARM_CC) $(PROTECTED))))
$(eval $(call arm_program,graph,guests/call_graph.c,$(ARM_CC)))
$(eval $(call arm_program,graph-protected,guests/call_graph.c,$(ARM_CC) $(PROTECTED) -fomit-frame-pointer))
$(eval $(call arm_program,graph-static,guests/call_graph.c,$(ARM_CC) -static))
$(eval $(call arm_program,graph-no-tables,guests/call_graph.c,$(ARM_CC) $(PROTECTED) -fno-asynchronous-unwind-tables -fno-unwind-tables -Xlinker --strip-debug))
$(eval $(call arm_program,graph-clang,guests/call_graph.c,clang --target=aarch64-linux-gnu -fuse-ld=lld $(PROTECTED)))
$(eval $(call arm_program,containers,guests/containers.cc,$(ARM_CXX)))
$(eval $(call arm_program,containers-protected,guests/containers.cc,$(ARM_CXX) $(PROTECTED)))
$(eval $(call arm_program,vectors,guests/vectors.c,$(ARM_CC) $(PROTECTED) -march=armv8.2-a+sve))
$(eval $(call arm_program,known-loop,guests/known_loop.c,$(ARM_CC)))
$(eval $(call arm_program,split,workloads/stacks/split.c,$(ARM_CC)))
$(eval $(call arm_program,frames,workloads/stacks/frames.c,$(ARM_CC) $(PROTECTED)))
$(eval $(call arm_program,counted,workloads/stacks/counted.cc,$(ARM_CXX) $(PROTECTED) -finstrument-functions))
$(eval $(call arm_program,libregions.so,workloads/stacks/regions_library.cc,$(ARM_CXX) -shared -fPIC -Xlinker -soname=libregions.so))
$(eval $(call arm_program,regions,workloads/stacks/regions.c,$(ARM_CC) -Xlinker -rpath=/guest,$(ARM)/programs/libregions.so))

$(ARM)/programs/names-go: tests/workloads/stacks/names.go
	@echo "  GO  $@"
	@GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 GOARCH=arm64 go build -o $@ $<

$(ARM)/programs/names-go-newest: tests/workloads/stacks/names.go build/conda/go/ready
	@echo "  GO  $@"
	@GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 GOARCH=arm64 build/conda/go/bin/go build -o $@ $<

.PHONY: arm64-programs
arm64-programs: $(ARM)/build/fireside $(ARM_PROGRAMS) $(ARM)/programs/names-go $(ARM)/programs/names-go-newest \
	$(patsubst %,build/roots/%.ready,trixie-arm64 linux-6.1-arm64 linux-6.12-arm64-16k)
test-all-programs: arm64-programs
