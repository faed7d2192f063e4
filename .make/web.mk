# The page. esbuild joins each entry point of web/ with all that it imports, because a browser spends
# several milliseconds on each request, and loads no module at all from file://. The results, in
# build/web/, are embedded in the binary.

WEB_SOURCES := $(sort $(shell find web -name '*.js' -o -name '*.css'))
WEB_ENTRIES := $(wildcard web/*/main.js web/*/export.js web/*/sign-in.js web/svg/flame.js) \
	web/service/diff.js web/service/service.css \
	web/profile/main.css web/diff/diff.css web/library/library.css web/svg/flame.css
WEB_ASSETS := $(addprefix build/,$(sort $(WEB_ENTRIES) $(wildcard web/*.svg web/*/*.html)))

# A removed file changes this list, so what imported it is bundled again.
build/generated/web.list: always
	@echo $(WEB_SOURCES) $(WEB_ASSETS) | $(update)

ESBUILD := esbuild --bundle --minify --charset=utf8 --log-level=warning
$(addprefix build/,$(filter-out web/svg/%,$(WEB_ENTRIES))): build/%: % $(WEB_SOURCES) build/generated/web.list | packages-present
	@echo "  WEB $@"
	@$(ESBUILD) --format=esm $< --outfile=$@

# An SVG has no modules, and holds its script and styles in sections that "]]>" would end.
$(addprefix build/,$(filter web/svg/%,$(WEB_ENTRIES))): build/%: % $(WEB_SOURCES) build/generated/web.list | packages-present
	@echo "  WEB $@"
	@$(ESBUILD) --format=iife $< --outfile=$@
	@! grep -qF ']]>' $@ || { echo "error: $@ contains ]]>" >&2; exit 1; }

$(filter %.html %.svg,$(WEB_ASSETS)): build/%: %
	@mkdir -p $(@D) && cp $< $@

build/web/%.gz: build/web/%
	@gzip -9nc $< >$@

build/generated/assets.c: .make/embed build/generated/web.list $(WEB_ASSETS) $(WEB_ASSETS:=.gz)
	@.make/embed $(WEB_ASSETS) >$@
