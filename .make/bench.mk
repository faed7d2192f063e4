.PHONY: bench run-bench bench-programs

bench:
	@.make/install-packages build test bench
	@$(MAKE) run-bench

# Other rules.mk files add what their benchmarks need as prerequisites of bench-programs.
run-bench: build/fireside bench-programs tests/node_modules/.package-lock.json
	@QUICK=$(QUICK) node tests/bench/bench.mjs $(ONLY)
