# make          build build/fireside; names any missing package, and installs none
# make run      install what is missing, build, record a demo and serve it
# make test     install what is missing, then run the linters and every test
# make deps     install just the build's packages
# make portable build build/fireside-portable, a recorder that needs no library
# make bench, make fuzz, make install, make deb
# Everything is written to build/. A folder with rules of its own keeps them in its rules.mk.

VERSION := 0.1.0
MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

LIBRARIES := libmicrohttpd jansson libdw libelf capstone sqlite3 libpq zlib libzstd liblzma libpcre2-8 libcurl gnutls nettle expat
# Only libunwind's remote half: -lunwind itself would take over the _Unwind_* of libgcc.
UNWIND := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),-lunwind-x86_64)
# pkg-config gives nothing if one is missing; then those that are there must still be found.
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null || \
	for name in $(LIBRARIES); do pkg-config --cflags $$name 2>/dev/null; done))
# No library may see our functions: Kerberos, which libpq calls, has a profile_release of its own.
UNEXPORTED := -Wl,--exclude-libs=libfireside.a:libfireside-core.a
LDLIBS := $(UNEXPORTED) $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) $(UNWIND) -liberty -lunistring -lm -ldl -pthread

CFLAGS ?= -O2 -g
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -pthread $(LIBRARY_FLAGS)
# `make test` sets WERROR to -Werror. A warning from a newer compiler must not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
LINK_HARDENING := -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed

# Each half sees only include/ and itself, so a dependency cannot point the wrong way.
includes = -Iinclude $(if $(filter sampler/%,$1),-Isampler,$(if $(filter tests/%,$1),-Isampler -Iserver -Itests,-Iserver))

CORE := $(sort $(wildcard sampler/base/*.c sampler/profile/*.c))
PORTABLE := $(sort $(wildcard server/portable/*.c))
SOURCES := $(filter-out $(PORTABLE),$(sort $(wildcard sampler/*/*.c server/*/*.c server/*/*/*.c)))
GENERATED := build/generated/assets.c build/generated/version.c

# The same sources are built in several ways, each in its own folder of build/.
VARIANTS := release asan tsan fuzz
# At -O2 gcc vectorises only the simplest loops unless it is told to; clang has no such flag.
VECTORISE := $(shell $(CC) -fvect-cost-model=dynamic -E -x c /dev/null >/dev/null 2>&1 && echo -fvect-cost-model=dynamic)
release_FLAGS = $(CPPFLAGS) $(CFLAGS) $(HARDENING) $(VECTORISE)
asan_FLAGS := -O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
tsan_FLAGS := -O0 -g1 -fsanitize=thread
fuzz_FLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
fuzz_CC := clang

# The core library, base/ and profile/, is linked last, so it can use nothing of the rest.
archives = build/$1/libfireside.a build/$1/libfireside-core.a

define variant_rules
build/$1/%.o: %.c | packages-present
	@mkdir -p $$(@D)
	@echo "  CC  $$@"
	@$$(or $$($1_CC),$$(CC)) $$(LANGUAGE) $$($1_FLAGS) $$(if $$(filter tests/%,$$<),,$$(WARNINGS)) $$(call includes,$$<) -MMD -MP -c $$< -o $$@
build/$1/libfireside-core.a: $$(CORE:%.c=build/$1/%.o)
build/$1/libfireside.a: $$(patsubst %.c,build/$1/%.o,$$(filter-out $$(CORE),$$(SOURCES)) $$(GENERATED))
build/$1/libfireside.a build/$1/libfireside-core.a:
	@rm -f $$@ && $$(AR) rcsT $$@ $$^
endef
$(foreach variant,$(VARIANTS),$(eval $(call variant_rules,$(variant))))

.PHONY: all deps packages-present clean always
all: build/fireside

build/fireside: build/release/server/main.o $(call archives,release)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LINK_HARDENING) $(LDFLAGS) $^ $(LDLIBS) -o $@

build/asan/fireside build/tsan/fireside: build/%/fireside: build/%/server/main.o $(call archives,%)
	@echo "  LD  $@"
	@$(CC) $($*_FLAGS) $^ $(LDLIBS) -o $@

# Writes standard input to the target, but leaves it alone if nothing changed.
update = { mkdir -p $(@D); cat >$@.new; if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi; }

build/generated/version.c: always
	@printf 'const char fireside_version[] = "%s", fireside_commit[] = "%s";\n' $(VERSION) \
		"$$(git -c safe.directory='$(CURDIR)' describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null || echo unknown)" | $(update)

packages-present:
	@.make/check-libraries $(CC) $(LIBRARY_FLAGS) $(CPPFLAGS)
deps:
	@CC='$(CC)' .make/install-packages build
clean:
	rm -rf build

include $(wildcard .make/*.mk sampler/*/rules.mk sampler/*/*/rules.mk tests/rules.mk tests/*/rules.mk)
-include $(shell find $(VARIANTS:%=build/%) -name '*.d' 2>/dev/null)
