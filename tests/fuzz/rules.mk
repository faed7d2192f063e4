# make fuzz [FUZZ_SECONDS=300] [FUZZ_TARGETS='pprof json'] fuzzes under ASan and UBSan.
FUZZ_SECONDS ?= 300
FUZZ_SOURCES := $(filter-out tests/fuzz/main.c,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz
fuzz:
	@.make/install-packages build test
	@$(MAKE) build/fuzz/fuzzer
	@tests/fuzz/run build/fuzz/fuzzer $(FUZZ_SECONDS) $(FUZZ_TARGETS)

build/fuzz/fuzzer: $(patsubst %.c,build/fuzz/%.o,tests/fuzz/main.c $(FUZZ_SOURCES)) $(call archives,fuzz)
	@echo "  LD  $@"
	@$(fuzz_CC) $(fuzz_FLAGS) -fsanitize=fuzzer -fuse-ld=lld $^ $(LDLIBS) -o $@

build/unit/fuzz_replay_test build/unit/json_reader_test: $(FUZZ_SOURCES:%.c=build/asan/%.o)
