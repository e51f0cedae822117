# Installing, and the source and Debian packages.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/perftop
BASH_COMPLETIONS ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETIONS ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETIONS ?= $(DATADIR)/fish/vendor_completions.d

DOCUMENTS = README.md $(call files_under,docs $(wildcard contrib/systemd* contrib/prometheus*),-true)

# Calls $1 with the mode, source and destination of every installed file.
define each_installed_file
$(call $1,755,$(BUILD)/perftop,$(BINDIR)/perftop)
$(call $1,644,man/perftop.1,$(MANDIR)/man1/perftop.1)
$(call $1,644,contrib/perftop.h,$(INCLUDEDIR)/perftop.h)
$(call $1,644,contrib/completions/perftop.bash,$(BASH_COMPLETIONS)/perftop)
$(call $1,644,contrib/completions/_perftop,$(ZSH_COMPLETIONS)/_perftop)
$(call $1,644,contrib/completions/perftop.fish,$(FISH_COMPLETIONS)/perftop.fish)
@$(foreach file,$(DOCUMENTS),$(call $1,644,$(file),$(DOCDIR)/$(file)) &&) true
endef
install_file = install -D -m $1 $2 '$(DESTDIR)$3'
remove_file = rm -f '$(DESTDIR)$3'

install: all ## install under PREFIX (/usr/local), within DESTDIR
	$(call each_installed_file,install_file)

uninstall: ## remove what install put there
	$(call each_installed_file,remove_file)
	[ ! -d '$(DESTDIR)$(DOCDIR)' ] || find '$(DESTDIR)$(DOCDIR)' -type d -empty -delete

# From the files themselves, not from git, so that an unpacked archive can make one too.
RELEASE := perftop-$(VERSION)
RELEASED := Makefile README.md LICENSE src ui tests contrib man docs .ci .clang-format .clang-tidy \
	.flake8 .gitignore
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)

dist: ## build/perftop-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/$(RELEASE).tar.gz --transform 's,^,$(RELEASE)/,S' --exclude __pycache__ \
		--sort=name --mtime=@$(SOURCE_DATE_EPOCH) --owner=0 --group=0 --numeric-owner \
		--mode=u+w,go=rX $(RELEASED)

deb: dist ## build/perftop_VERSION_ARCH.deb
	@contrib/install-deps build deb
	contrib/packaging/build-deb $(BUILD) $(VERSION) $(SOURCE_DATE_EPOCH)

.PHONY: install uninstall dist deb
