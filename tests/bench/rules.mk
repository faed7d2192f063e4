test-programs bench-programs: build/bench/trend_histories
build/bench/trend_histories: build/release/tests/bench/trend_histories.o $(call archives,release)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

# MinIO comes from conda-forge, so only the benchmarks of a shared store ask for it.
ifneq ($(if $(ONLY),$(filter cluster shared-%,$(ONLY)),all),)
bench-programs: build/conda/minio/ready
endif
