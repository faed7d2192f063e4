# Programs with known stacks, most of them built in several ways.
STACKS := build/workloads/stacks
STACKS_FLAGS := -O2 -g -fomit-frame-pointer -Wall -Wextra -Werror -Iinclude -pthread

# $(call stacks_program,NAME,SOURCE,COMPILER AND FLAGS,LIBRARIES)
define stacks_program
STACKS_PROGRAMS += $(STACKS)/$1
$(STACKS)/$1: tests/workloads/stacks/$2 tests/workloads/stacks/burn.h tests/workloads/workload.h include/fireside.h $4
	@mkdir -p $$(@D)
	@echo "  CC  $$@"
	@$(firstword $3) $(STACKS_FLAGS) $(wordlist 2,99,$3) $$< $4 -o $$@
endef

$(eval $(call stacks_program,split,split.c,gcc))
$(eval $(call stacks_program,split-clang-lld,split.c,clang -fuse-ld=lld))
$(eval $(call stacks_program,split-fixed,split.c,gcc -fno-pie -no-pie -gdwarf-4 -fno-omit-frame-pointer))
$(eval $(call stacks_program,split-static,split.c,gcc -static))
$(eval $(call stacks_program,split-lto,split.c,gcc -flto))
$(eval $(call stacks_program,split-debug-frame,split.c,gcc -fno-asynchronous-unwind-tables))
$(eval $(call stacks_program,split-no-tables,split.c,gcc -g0 -fno-asynchronous-unwind-tables))
$(eval $(call stacks_program,split-stripped,split.c,gcc -s))
$(eval $(call stacks_program,narrow,narrow.c,gcc -m32 -nostdlib -static -e begin))
$(eval $(call stacks_program,frames,frames.c,gcc))
$(eval $(call stacks_program,frames-lld,frames.c,clang -fuse-ld=lld))
$(eval $(call stacks_program,plugin-a.so,plugin.c,gcc -shared -fPIC -DWORKER=worker_a))
$(eval $(call stacks_program,plugin-b.so,plugin.c,gcc -shared -fPIC -DWORKER=worker_b))
$(eval $(call stacks_program,names-gcc,names.cc,g++))
$(eval $(call stacks_program,names-clang,names.cc,clang++))
$(eval $(call stacks_program,namesakes-gcc,namesakes.cc,g++))
$(eval $(call stacks_program,namesakes-gcc-no-dwarf,namesakes.cc,g++ -g0))
$(eval $(call stacks_program,namesakes-clang,namesakes.cc,clang++))
$(eval $(call stacks_program,counted-gcc,counted.cc,g++ -finstrument-functions))
$(eval $(call stacks_program,counted-clang,counted.cc,clang++ -finstrument-functions))
$(eval $(call stacks_program,counted-plain,counted.cc,g++))
$(eval $(call stacks_program,libregions.so,regions_library.cc,g++ -shared -fPIC -Xlinker -soname=libregions.so))
$(eval $(call stacks_program,regions,regions.c,gcc,$(STACKS)/libregions.so))
LEAN_FLAGS := -flto -s -ffunction-sections -fdata-sections -Xlinker --gc-sections
$(eval $(call stacks_program,regions-lean,regions.c,gcc $(LEAN_FLAGS),$(STACKS)/libregions.so))
$(eval $(call stacks_program,regions-lld,regions.c,clang -fuse-ld=lld $(LEAN_FLAGS),$(STACKS)/libregions.so))
$(eval $(call stacks_program,regions-v1,regions.c,gcc -iquote tests/fixtures/regions-v1,$(STACKS)/libregions.so))

RUST_PROGRAMS := $(STACKS)/names-rust $(STACKS)/namesakes-rust $(STACKS)/namesakes-rust-no-dwarf
$(STACKS)/names-rust: tests/workloads/stacks/names.rs
$(STACKS)/namesakes-rust $(STACKS)/namesakes-rust-no-dwarf: tests/workloads/stacks/namesakes.rs
$(RUST_PROGRAMS):
	@mkdir -p $(@D)
	@echo "  RUSTC $@"
	@MAKEFLAGS= rustc -O $(if $(filter %-no-dwarf,$@),,-g) $< -o $@

$(STACKS)/names-go-stripped: GO_FLAGS := -ldflags='-s -w'
$(STACKS)/names-go-stripped: | $(STACKS)/names-go
$(STACKS)/names-go $(STACKS)/names-go-stripped: tests/workloads/stacks/names.go
	@echo "  GO  $@"
	@GOCACHE=$(CURDIR)/build/go-cache CGO_ENABLED=0 go build $(GO_FLAGS) -o $@ $<

.PHONY: stacks-programs
stacks-programs: $(STACKS_PROGRAMS) $(RUST_PROGRAMS) $(STACKS)/names-go $(STACKS)/names-go-stripped
test-programs bench-programs: stacks-programs
build/unit/symbols_test: | $(STACKS)/split

bench-programs: build/bench/unwind_speed
build/bench/unwind_speed: build/release/tests/bench/unwind_speed.o $(call archives,release)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $^ $(LDLIBS) -o $@
