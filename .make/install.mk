.PHONY: install uninstall deb

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
# Debian's zsh searches vendor-completions under /usr, and site-functions under /usr/local.
ZSH_FOLDER = $(ROOT)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

build/generated/fireside.%: build/fireside
	@build/fireside generate $* >$@

install: build/fireside $(addprefix build/generated/fireside.,man bash zsh)
	install -D -m 755 build/fireside '$(ROOT)/bin/fireside'
	install -D -m 644 include/fireside.h '$(ROOT)/include/fireside.h'
	install -D -m 644 build/generated/fireside.man '$(ROOT)/share/man/man1/fireside.1'
	install -D -m 644 build/generated/fireside.bash '$(ROOT)/share/bash-completion/completions/fireside'
	install -D -m 644 build/generated/fireside.zsh '$(ZSH_FOLDER)/_fireside'

uninstall:
	rm -f '$(ROOT)/bin/fireside' '$(ROOT)/include/fireside.h' '$(ROOT)/share/man/man1/fireside.1' \
		'$(ROOT)/share/bash-completion/completions/fireside' '$(ZSH_FOLDER)/_fireside'

deb: build/fireside
	@.make/install-packages package
	@rm -rf build/deb build/fireside_*.deb
	@$(MAKE) -s install PREFIX=/usr DESTDIR=build/deb/debian/fireside
	@.make/build-deb build/deb $(VERSION)
