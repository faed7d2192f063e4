test-programs bench-programs: build/bench/trend_histories
build/bench/trend_histories: build/release/tests/bench/trend_histories.o $(call archives,release)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@
