# `make static`: one file to copy to a server. It links the usual objects, with the stand-ins of the
# libraries that have no static archive ahead of them.

STATIC := $(BUILD)/static
# libdebuginfod would bring curl, and with it some thirty libraries.
archived = $(filter /%,$(shell $(CC) $(LDFLAGS) -print-file-name=lib$(1:lib%=%).a))
STATIC_PRESENT = $(foreach l,$(filter-out libdebuginfod zydis,$(PRESENT)),$(if $(call archived,$l),$l))
STATIC_ABSENT = $(filter-out $(STATIC_PRESENT),$(OPTIONAL))
# Only weak references lead to these, which would not take them out of their archives.
STATIC_LOADED = $(filter capstone libpfm,$(STATIC_PRESENT))
STATIC_LINKS = $(call links_of,$(filter-out $(STATIC_LOADED),$(STATIC_PRESENT)))
TERMINALS := linux screen screen-256color tmux-256color vt100 xterm xterm-256color

static: ## build/static/perftop, one file to copy to a server, and its NOTICES
	@contrib/install-deps build static
	@$(MAKE) $(JOBS) $(STATIC)/perftop

$(STATIC)/absent_libraries.c: libraries
	@$(call remember,$(call absent_libraries,$(STATIC_ABSENT),1))

$(STATIC)/terminals.c:
	@mkdir -p $(@D)
	@{ echo 'const char *const builtin_terminals[][2] = {'; for name in $(TERMINALS); do \
		echo "{\"$$name\", \"$$(infocmp -0qQ2 $$name | grep ^b64)\"},"; done; echo '{0}};'; } >$@

$(STATIC)/libsearch.a: $(BUILD)/contrib/packaging/static/elfutils_search.o | $(STATIC)/terminals.c

$(STATIC)/perftop: $(BUILD)/src/app/main.o $(BUILD)/contrib/packaging/static/runtime.o \
		$(STATIC)/absent_libraries.o $(STATIC)/terminals.c $(OPTIONAL:%=$(BUILD)/src/absent/%.o) \
		$(BUILD)/libperftop.a $(STATIC)/libsearch.a
	$(call brief,LD $@)$(CC) -pthread -static -Wl,-z,relro,-Map=$@.map $(CFLAGS) $(LDFLAGS) \
		$(filter-out $(STATIC_PRESENT:%=$(BUILD)/src/absent/%.o),$^) \
		-Wl,--whole-archive $(addprefix -l,$(STATIC_LOADED:lib%=%)) -Wl,--no-whole-archive \
		-Wl,--start-group $(filter -%,$(STATIC_LINKS)) -lm $(LDLIBS) \
		$$($(PKG_CONFIG) --static --libs $(REQUIRED) $(filter-out -%,$(STATIC_LINKS))) \
		-Wl,--end-group $(STATIC)/libsearch.a -o $@
	@contrib/packaging/notices $$(sed -n 's/^\(\/[^(]*\.a\)(.*/\1/p' $@.map | \
		grep -vE '/lib(perftop|search)\.a$$' | sort -u) >$(STATIC)/NOTICES
	@rm $@.map

.PHONY: static
