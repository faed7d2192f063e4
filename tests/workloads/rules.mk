# Programs with known answers, built as a release would be: optimised, with no frame pointers. NAME
# with the suffix -fp keeps them.
WORKLOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -O2 -g -fno-optimize-sibling-calls -Wall -Wextra -Werror
WORKLOADS := $(patsubst tests/%.c,build/%,$(wildcard tests/workloads/*.c)) \
	build/workloads/waits-fp build/workloads/deadlock-fp build/workloads/sleepers-fp

build/workloads/%-fp: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@echo "  CC  $@"
	@$(CC) $(WORKLOAD_FLAGS) -fno-omit-frame-pointer $< -o $@

$(filter-out %-fp,$(WORKLOADS)): build/workloads/%: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@echo "  CC  $@"
	@$(CC) $(WORKLOAD_FLAGS) -fomit-frame-pointer $< -o $@

.PHONY: workloads
workloads: $(WORKLOADS)
test-programs bench-programs: workloads

include $(wildcard tests/workloads/*/rules.mk)
