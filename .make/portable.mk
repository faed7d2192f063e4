# The portable recorder: the same objects, linked statically, with server/portable/ in place of all
# that needs a server or a network.
.PHONY: portable
portable: build/fireside-portable

PORTABLE_LIBRARIES := jansson libdw libelf capstone zlib libzstd liblzma libpcre2-8 nettle expat
# libunwind's remote half needs the other one here, so libgcc's _Unwind_* go first.
PORTABLE_LDLIBS = $(shell pkg-config --static --libs $(PORTABLE_LIBRARIES)) \
	$(if $(UNWIND),-u _Unwind_Resume -lgcc_eh $(UNWIND) -lunwind -llzma) -liberty -lunistring -lm -ldl -pthread

# capstone's table of CPUs would bring in 3 MB of decoders that are never opened. Defining their two
# entry points keeps them out.
OTHER_CPUS := ARM BPF EVM M680X M68K Mips MOS65XX PPC RISCV SH Sparc SystemZ TMS320C64x TRICORE WASM XCore
WITHOUT_OTHER_CPUS := $(foreach cpu,$(OTHER_CPUS),-Xlinker --defsym=$(cpu)_global_init=0 -Xlinker --defsym=$(cpu)_option=0)

build/fireside-portable: build/release/server/main.o $(PORTABLE:%.c=build/release/%.o) $(call archives,release)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) -static -s -Wl,-z,relro,-z,noexecstack,--gc-sections,--wrap=getpwuid,--wrap=dlopen \
		$(WITHOUT_OTHER_CPUS) $(LDFLAGS) $^ $(PORTABLE_LDLIBS) -o $@

test-programs: build/fireside-portable
