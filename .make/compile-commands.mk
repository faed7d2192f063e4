# build/compile_commands.json tells editors and analysers how each C file is compiled.
all: build/compile_commands.json

compile_command = { "directory": "$(CURDIR)", "file": "$1", \
	"command": "$(CC) $(LANGUAGE) $(WARNINGS) $(call includes,$1) -c $1" },
COMPILED = server/main.c $(SOURCES) $(PORTABLE) $(wildcard tests/*/*.c)

build/compile_commands.json: always | build/generated/version.c
	$(file >$@.rows)$(foreach source,$(COMPILED),$(file >>$@.rows,$(call compile_command,$(source))))
	@sed '1s/^/[/; $$s/,$$/]/' $@.rows | $(update); rm $@.rows
