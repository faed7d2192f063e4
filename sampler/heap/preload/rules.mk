# The library that follows the heap. It runs inside other programs, so it is built apart from the
# rest, and source.c carries it as data. -fno-builtin keeps the compiler from turning our own
# functions into calls of each other.
HEAP_LIBRARY := $(wildcard sampler/heap/preload/*.c)
build/generated/heap_library.so: $(HEAP_LIBRARY) $(wildcard sampler/heap/preload/*.h) \
		sampler/heap/protocol.h sampler/process/code_address.h | packages-present
	@mkdir -p $(@D)
	@echo "  CC  $@"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(call includes,$<) -O2 -fPIC -shared -s -fvisibility=hidden \
		-fno-builtin-malloc -fno-builtin-free -fno-plt -ftls-model=initial-exec \
		-Wl,-z,relro,-z,now,-z,noexecstack $(HEAP_LIBRARY) -ldl -o $@

$(VARIANTS:%=build/%/sampler/heap/source.o): build/generated/heap_library.so
# A compiler cache does not see what the assembler takes in.
$(VARIANTS:%=build/%/sampler/heap/source.o): export CCACHE_DISABLE := 1
