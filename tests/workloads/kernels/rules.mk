workloads: build/workloads/kernels/other_kernel.so
build/workloads/kernels/other_kernel.so: tests/workloads/kernels/other_kernel.c
	@mkdir -p $(@D)
	@echo "  CC  $@"
	@$(CC) $(WORKLOAD_FLAGS) -shared -fPIC $< -o $@
