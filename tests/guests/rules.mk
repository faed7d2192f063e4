# build/roots/NAME holds Debian packages of another suite or architecture, for a guest or a cross
# compiler. PACKAGES is "SUITE ARCHITECTURE PACKAGE...". The name of a kernel's root begins with linux-.
build/roots/%.ready: .make/fetch-root
	@echo "  FETCH $(PACKAGES)"
	@.make/fetch-root $(if $(filter linux-%,$*),--alone) build/roots/$* $(PACKAGES)
	@touch $@

include tests/guests/arm64.mk
