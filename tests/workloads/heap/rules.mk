# Programs whose heaps are known, in other languages and other builds than allocations.c.
HEAP := build/workloads/heap
HEAP_SOURCE := tests/workloads/heap
heap_build = @mkdir -p $(@D); echo "  CC  $@";

$(HEAP)/objects: $(HEAP_SOURCE)/objects.cc
	$(heap_build) $(CXX) -std=c++17 -O2 -g $< -o $@
$(HEAP)/objects-failing: $(HEAP_SOURCE)/objects.cc
	$(heap_build) $(CXX) -std=c++17 -O2 -g -DFAILS $< -o $@
$(HEAP)/objects.so: $(HEAP_SOURCE)/objects.cc
	$(heap_build) $(CXX) -std=c++17 -O2 -g -DFAILS -shared -fPIC $< -o $@
$(HEAP)/plugin_%.so: $(HEAP_SOURCE)/plugin.c
	$(heap_build) $(CC) $(WORKLOAD_FLAGS) -DNAME=plugin_$* -shared -fPIC $< -o $@
$(HEAP)/boxes: $(HEAP_SOURCE)/boxes.rs
	$(heap_build) MAKEFLAGS= rustc -g $< -o $@
$(HEAP)/unoptimised: tests/workloads/allocations.c
	$(heap_build) $(CC) $(WORKLOAD_FLAGS) -O0 $< -o $@
$(HEAP)/static: $(HEAP_SOURCE)/objects.cc
	$(heap_build) $(CXX) -std=c++17 -O2 -static $< -o $@
$(HEAP)/own-malloc: tests/workloads/allocations.c
	$(heap_build) $(CC) $(WORKLOAD_FLAGS) $< -l:libjemalloc_pic.a -lm -o $@

workloads: $(addprefix $(HEAP)/,objects objects-failing objects.so plugin_one.so plugin_two.so boxes \
	unoptimised static own-malloc)
