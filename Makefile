# `make help` lists the targets. Needs GNU make.
VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
CPPFLAGS ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3

# Libraries that pkg-config knows, then those that it does not, as NAME:HEADER. Those that are
# loaded at run time are here for their headers, and --as-needed keeps them out of the link.
PACKAGES := ncursesw libproc2 libdw libelf libzstd zlib liblzma libtsm libevent_core \
	libevent_extra capstone libdebuginfod
PLAIN_LIBRARIES := pfm:perfmon/pfmlib.h iberty:libiberty/demangle.h

name_of = $(firstword $(subst :, ,$1))
header_of = $(lastword $(subst :, ,$1))
pkg_config = $(shell $(PKG_CONFIG) $1 $(PACKAGES) 2>/dev/null)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wold-style-definition -Wpointer-arith -Wwrite-strings -Wformat=2 -Wvla -Wundef \
	$(if $(WERROR),-Werror)
SOURCE_FLAGS := -std=c17 -pthread -D_GNU_SOURCE -DPERFTOP_VERSION=\"$(VERSION)\" -Isrc -I. \
	$(patsubst -I%,-isystem %,$(call pkg_config,--cflags)) $(WARNINGS)
COMPILE := $(CC) $(SOURCE_FLAGS) -fPIE -fstack-protector-strong $(CPPFLAGS) $(CFLAGS)
LINK := $(CC) -pthread -pie -Wl,-z,relro,-z,now,--as-needed $(CFLAGS) $(LDFLAGS)
LIBS := $(call pkg_config,--libs) $(foreach l,$(PLAIN_LIBRARIES),-l$(call name_of,$l)) -lm -ldl \
	$(LDLIBS)

SOURCES := $(sort $(shell find src ui -name '*.c'))
OBJECTS := $(filter-out $(BUILD)/src/app/main.o,$(SOURCES:%.c=$(BUILD)/%.o)) \
	$(BUILD)/syscall_names.o

# For a sub-make: every CPU, unless the caller chose.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) --no-print-directory

all: $(BUILD)/perftop ## build build/perftop; installs nothing

$(BUILD)/perftop: $(BUILD)/src/app/main.o $(BUILD)/libperftop.a
	$(call brief,LD $@)$(LINK) $^ $(LIBS) -o $@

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

# One short line for each step. V=1 shows the commands.
brief = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '$1';))

# These two files change only with their text, so that new flags or a removed source rebuild.
quote = '$(subst ','\'',$1)'
remember = mkdir -p $(@D); echo $(call quote,$1) | cmp -s - $@ || echo $(call quote,$1) >$@

$(BUILD)/flags: libraries
	@$(call remember,$(filter-out ccache,$(COMPILE) $(LINK) $(LIBS)))

$(BUILD)/sources: libraries
	@$(call remember,$(SOURCES) $(SUPPORT))

libraries:
	@missing=$$(for tool in $(firstword $(CC)) $(PKG_CONFIG); do \
		command -v $$tool >/dev/null || echo $$tool; done); \
	[ -n "$$missing" ] || missing=$$( \
		$(foreach p,$(PACKAGES),$(PKG_CONFIG) --exists $p || echo $p;) \
		$(foreach l,$(PLAIN_LIBRARIES),$(CC) $(CPPFLAGS) -E -include $(call header_of,$l) \
			-x c /dev/null >/dev/null 2>&1 || echo lib$(call name_of,$l);)); \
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
include tests/tests.mk
include tests/lint/lint.mk

clean: ## remove all that was built
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 15

.PHONY: all libraries demo clean help
.DELETE_ON_ERROR:
-include $(wildcard $(patsubst %.c,$(BUILD)/%.d,$(C_SOURCES)))
