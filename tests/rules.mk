# The linters, the type checkers and the test suites. Each can be run alone, as `make test-unit`.
.PHONY: test check lint lint-format lint-tidy lint-js lint-includes format test-unit test-node

# The second make sees the packages that the first step installed.
test:
	@.make/install-packages build test
	@$(MAKE) check WERROR=-Werror

# Linters and compilers share the cores; the suites then run one after another.
check: lint build/fireside test-programs
	@$(MAKE) test-unit
	@$(MAKE) test-node

NODE_TOOLS := tests/node_modules/.package-lock.json
$(NODE_TOOLS): tests/package-lock.json
	cd tests && npm ci --no-audit --no-fund

C_FILES := $(sort $(shell find include sampler server tests -name node_modules -prune -o \
	\( -name '*.c' -o -name '*.h' -o -name '*.cc' \) -print))

lint: lint-format lint-tidy lint-js lint-includes
lint-includes:
	@.make/check-includes
lint-format:
	@clang-format --dry-run -Werror $(C_FILES)
format:
	@clang-format -i $(C_FILES)

lint-tidy: $(patsubst %,build/tidy/%.ok,$(filter-out %.h,$(C_FILES)))
build/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	@clang-tidy --quiet $< -- $(if $(filter %.cc,$<),-std=c++17,$(LANGUAGE)) $(call includes,$<) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-js: $(NODE_TOOLS)
	@echo "  ESLINT, TSC"
	@tests/node_modules/.bin/eslint --config tests/eslint.config.mjs --max-warnings 0 web tests
	@tests/node_modules/.bin/tsc --project web/jsconfig.json

# Each tests/unit/NAME_test.c is a cmocka program, built with ASan and UBSan.
UNIT_TESTS := $(patsubst tests/unit/%.c,build/unit/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,build/asan/%.o,$(wildcard tests/support/*.c))
build/unit/%: build/asan/tests/unit/%.o $(UNIT_SUPPORT) $(call archives,asan)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(asan_FLAGS) -fuse-ld=lld $^ $(LDLIBS) -lcmocka -o $@

# Other rules.mk files add what their tests need as prerequisites of this.
.PHONY: test-programs
test-programs: $(UNIT_TESTS) $(NODE_TOOLS)

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do echo "== $$test"; $$test; done

NODE_TESTS := $(sort $(wildcard $(patsubst %,tests/%/*.test.mjs,web cli http browser)))
test-node: build/fireside test-programs
	node --test --test-concurrency=2 --test-reporter=spec $(NODE_TESTS)
