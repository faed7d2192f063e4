# make test-all runs make test, and then the tests here, which need more than Debian's usual tools.
.PHONY: test-all test-all-programs
test-all: test
	@.make/install-packages test-all
	@$(MAKE) test-all-programs
	node --test --test-concurrency=1 --test-reporter=spec $(sort $(wildcard tests/all/*.test.mjs))

# build/conda/NAME holds the conda-forge packages in SPECS. One at a time, as they share a cache.
build/conda/%/ready:
	@command -v micromamba >/dev/null || { echo "error: this needs micromamba on the PATH, to get $(SPECS) from conda-forge" >&2; exit 1; }
	@echo "  CONDA $(SPECS)"
	@mkdir -p build/conda && rm -rf $(@D)
	@flock build/conda/lock micromamba create -q -y -p $(CURDIR)/$(@D) -c conda-forge $(SPECS) >/dev/null
	@touch $@

PYTHONS := $(patsubst %,build/conda/python-%/ready,3.8 3.9 3.10 3.11 3.12 3.13 3.14)
$(PYTHONS): SPECS = python=$(*:python-%=%)
build/conda/python-free-threaded/ready: SPECS := python-freethreading=3.14
build/conda/go/ready: SPECS := go-nocgo=1.26
build/conda/py-spy/ready: SPECS := py-spy
build/conda/minio/ready: SPECS := minio-server
test-all-programs: build/conda/minio/ready
test-all-programs: $(PYTHONS) $(patsubst %,build/conda/%/ready,python-free-threaded go py-spy)

# Pyroscope's own client for Node, which has native code and so is kept out of tests/node_modules.
build/pyroscope/ready:
	@npm install --silent --no-save --ignore-scripts --prefix $(@D) @pyroscope/nodejs@0.6.4
	@touch $@
test-all-programs: build/pyroscope/ready
