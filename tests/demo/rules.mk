.PHONY: run demo

# The second make sees the packages that the first step installed.
run: deps
	@$(MAKE) demo

build/demo/logjob: tests/demo/logjob.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread $< -o $@

# OPEN_FLAGS go to `fireside open`, as in: make run OPEN_FLAGS='--listen 127.0.0.1:9000'
demo: build/fireside build/demo/logjob
	cd build/demo && ../fireside record -o before.json -- ./logjob before
	cd build/demo && ../fireside record -o after.json -- ./logjob after
	build/fireside open $(OPEN_FLAGS) build/demo/before.json build/demo/after.json

test-programs: build/demo/logjob
