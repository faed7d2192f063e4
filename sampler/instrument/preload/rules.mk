# The library that counts calls. It runs inside other programs, so it is built apart from the rest,
# and calls.c carries it as data.
build/generated/calls_library.so: sampler/instrument/preload/hooks.c sampler/instrument/calls_protocol.h \
		sampler/process/code_address.h | packages-present
	@mkdir -p $(@D)
	@echo "  CC  $@"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(call includes,$<) -O2 -fPIC -shared -s -fvisibility=hidden \
		-Wl,-z,relro,-z,now,-z,noexecstack $< -ldl -o $@

$(VARIANTS:%=build/%/sampler/instrument/calls.o): build/generated/calls_library.so
# A compiler cache does not see what the assembler takes in.
$(VARIANTS:%=build/%/sampler/instrument/calls.o): export CCACHE_DISABLE := 1
