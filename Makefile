# `make help` lists the targets. Needs GNU make.
VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
CPPFLAGS ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3

# What perftop cannot do without, by pkg-config's names. libdw itself needs the last three.
REQUIRED := ncursesw libdw libelf libzstd zlib liblzma

# Libraries that serve one feature each. Where the header is missing, or WITHOUT names the library,
# src/absent/NAME.c is built in place of the source. Those that are loaded at run time link nothing.
OPTIONAL := capstone libdebuginfod libevent libiberty libpfm libtsm zydis
#                header, or headers             source                                    packages or flags
capstone      := capstone/capstone.h            src/symbols/annotate/capstone_decoder.c   capstone
libdebuginfod := elfutils/debuginfod.h          src/symbols/files/download_client.c
libevent      := event2/http.h                  src/app/pipeline/metrics_server.c         libevent_core libevent_extra
libiberty     := libiberty/demangle.h,demangle.h src/symbols/elf/demanglers/libiberty.c   -liberty
libpfm        := perfmon/pfmlib.h               src/events/names/libpfm.c                 -lpfm
libtsm        := libtsm.h                       ui/term/child_terminal.c                  libtsm
zydis         := Zydis/Disassembler.h           src/symbols/annotate/zydis_decoder.c

comma := ,
headers_of = $(subst $(comma), ,$(word 1,$($1)))
sources_of = $(foreach library,$1,$(word 2,$($(library))))
links_of = $(foreach library,$1,$(wordlist 3,9,$($(library))))
# One run of the preprocessor prints the names of those that it finds.
PRESENT := $(filter-out $(WITHOUT),$(sort $(shell printf '\043if __has_include(<%s>)\n%s\n\043endif\n' \
	$(foreach l,$(OPTIONAL),$(foreach header,$(call headers_of,$l),$(header) $l)) | \
	$(CC) $(CPPFLAGS) -E -P -x c - 2>/dev/null)))
ABSENT := $(filter-out $(PRESENT),$(OPTIONAL))
PACKAGES := $(REQUIRED) $(filter-out -%,$(call links_of,$(PRESENT)))
pkg_config = $(shell $(PKG_CONFIG) $1 $(PACKAGES) 2>/dev/null)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wold-style-definition -Wpointer-arith -Wwrite-strings -Wformat=2 -Wvla -Wundef \
	$(if $(WERROR),-Werror)
SOURCE_FLAGS := -std=c17 -pthread -D_GNU_SOURCE -DPERFTOP_VERSION=\"$(VERSION)\" -Isrc -I. \
	$(patsubst -I%,-isystem %,$(call pkg_config,--cflags)) $(WARNINGS)
COMPILE := $(CC) $(SOURCE_FLAGS) -fPIE -fstack-protector-strong $(CPPFLAGS) $(CFLAGS)
# musl takes the size of threads' stacks from the program, and gives them 128 KiB otherwise.
LINK := $(CC) -pthread -pie -Wl,-z,relro,-z,now,-z,stack-size=8388608,--as-needed $(CFLAGS) \
	$(LDFLAGS)
LIBS := $(call pkg_config,--libs) $(filter -%,$(call links_of,$(PRESENT))) -lm -ldl $(LDLIBS)

SOURCES := $(filter-out $(call sources_of,$(ABSENT)) $(PRESENT:%=src/absent/%.c), \
	$(sort $(shell find src ui -name '*.c')))
OBJECTS := $(filter-out $(BUILD)/src/app/main.o,$(SOURCES:%.c=$(BUILD)/%.o)) \
	$(BUILD)/syscall_names.o $(BUILD)/absent_libraries.o

# For a sub-make: every CPU, unless the caller chose.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) --no-print-directory

all: $(BUILD)/perftop ## build build/perftop; installs nothing

$(BUILD)/perftop: $(BUILD)/src/app/main.o $(BUILD)/libperftop.a
	$(call brief,LD $@)$(LINK) $^ $(LIBS) -o $@
	$(if $(ABSENT),@echo "Built without $(ABSENT); $@ --doctor says what that leaves out.")

$(BUILD)/libperftop.a: $(OBJECTS)

$(BUILD)/%.a: $(BUILD)/sources
	@rm -f $@
	@$(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call brief,CC $<)$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/syscall_names.o: src/collect/syscalls/syscall_names.sh $(BUILD)/flags
	@sh $< $(CC) $(CPPFLAGS) >$(BUILD)/syscall_names.c
	$(call brief,CC $(BUILD)/syscall_names.c)$(COMPILE) -c $(BUILD)/syscall_names.c -o $@

%/absent_libraries.o: %/absent_libraries.c $(BUILD)/flags
	$(call brief,CC $<)$(COMPILE) -c $< -o $@

# One short line for each step. V=1 shows the commands.
brief = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '$1';))

# These files change only with their text, so that new flags or a removed source rebuild.
quote = '$(subst ','\'',$1)'
remember = mkdir -p $(@D); echo $(call quote,$1) | cmp -s - $@ || echo $(call quote,$1) >$@

$(BUILD)/flags: libraries
	@$(call remember,$(filter-out ccache,$(COMPILE) $(LINK) $(LIBS)))

$(BUILD)/sources: libraries
	@$(call remember,$(SOURCES) $(SUPPORT))

# See src/base/os/optional_library.h.
absent_libraries = const char *const absent_libraries[] = {$(1:%="%",) 0}; \
	const _Bool linked_statically = $2;

$(BUILD)/absent_libraries.c: libraries
	@$(call remember,$(call absent_libraries,$(ABSENT),0))

libraries:
	@missing=$$(for tool in $(firstword $(CC)) $(PKG_CONFIG); do \
		command -v $$tool >/dev/null || echo $$tool; done); \
	[ -n "$$missing" ] || missing=$$( \
		$(foreach p,$(PACKAGES),$(PKG_CONFIG) --exists $p || echo $p;)); \
	[ -z "$$missing" ] || { \
		echo "Missing:" $$missing"; run contrib/install-deps to install them." >&2; exit 1; }

# Light optimisation and frame pointers keep every function of the demo in its stacks.
$(BUILD)/perftop-demo: $(wildcard contrib/demo/*.[ch]) $(BUILD)/flags
	$(call brief,CC $@)$(COMPILE) -O1 -g -fno-omit-frame-pointer $(LDFLAGS) $(filter %.c,$^) -o $@

# The sub-make finds the libraries that were just installed.
demo: ## install missing packages, build, and open the dashboard on a sample program
	@contrib/install-deps build
	@$(MAKE) $(JOBS) $(BUILD)/perftop $(BUILD)/perftop-demo
	@contrib/demo/run $(BUILD)/perftop $(BUILD)/perftop-demo $(DEMO_FLAGS)

include contrib/packaging/packaging.mk
include contrib/packaging/static/static.mk
include tests/tests.mk
include tests/lint/lint.mk

clean: ## remove all that was built
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 15

.PHONY: all libraries demo clean help
.DELETE_ON_ERROR:
-include $(wildcard $(patsubst %.c,$(BUILD)/%.d,$(C_SOURCES)))
