build/stages: tests/stages/stages.c
	@mkdir -p $(@D)
	$(CC) -O2 -g $< -o $@

test-programs bench-programs: build/stages
