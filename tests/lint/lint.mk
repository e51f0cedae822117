# Checks on the source alone. Each takes FILES='a.c b.c' to narrow its C files.

files_under = $(sort $(shell find $1 -type f \( $2 \) 2>/dev/null))
scripts_for = $(shell grep -rIlE -m1 '^.!/.*($1)$$' .ci contrib tests)

FILES ?= $(call files_under,src ui tests contrib,-name '*.[ch]' -o -name '*.cpp' -o -name '*.cc')
# The x86 lab's kernel module needs the flags of the kernel, whose own build checks it.
C_SOURCES := $(filter-out tests/lab/x86/model/%,$(filter %.c,$(FILES)))
SHELL_SCRIPTS = $(call scripts_for,/(ba)?sh) $(wildcard contrib/completions/*.bash)
PYTHON_SCRIPTS = $(call scripts_for,python3)
# All Python but pytest's, whose fixtures are untyped.
TYPED_PYTHON = $(PYTHON_SCRIPTS) $(call files_under,contrib docs tests/bench,-name '*.py')

LINT_CHECKS := check-format check-layers check-scripts check-man typecheck tidy
lint: ## install the linters and run them all
	@contrib/install-deps build lint
	@$(MAKE) $(JOBS) --keep-going --output-sync $(LINT_CHECKS)

format: ## reformat the C files
	@clang-format -i $(FILES)

check-format:
	@clang-format --dry-run --Werror $(FILES)

check-layers:
	@tests/lint/layers

check-scripts:
	@shellcheck $(SHELL_SCRIPTS)
	@flake8 $(wildcard contrib docs tests) $(PYTHON_SCRIPTS)

check-man:
	@mandoc -Tlint man/perftop.1

typecheck: typecheck-gcc typecheck-clang typecheck-python ## gcc, clang and mypy, strictly

typecheck-gcc typecheck-clang: typecheck-%: libraries
	@$* $(SOURCE_FLAGS) -Werror -fsyntax-only $(C_SOURCES)

typecheck-python:
	@for file in $(sort $(TYPED_PYTHON)); do \
		MYPYPATH=$$(dirname $$file) mypy --strict --no-error-summary \
			--cache-dir $(BUILD)/mypy $$file || exit; done

# A file is checked again only when it, or a header that it includes, has changed.
TIDY_STAMPS := $(C_SOURCES:%.c=$(BUILD)/tidy/%.ok)
tidy: $(TIDY_STAMPS) ## clang-tidy

# A few functions use up any budget of the analyser's. Its default, 225000, takes five times as long.
ANALYZER_NODES ?= 30000

$(BUILD)/tidy/%.ok: %.c $(wildcard .clang-tidy tests/*/.clang-tidy)
	@mkdir -p $(@D)
	@$(CC) $(SOURCE_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@touch $@

.PHONY: lint format $(LINT_CHECKS) typecheck-gcc typecheck-clang typecheck-python
-include $(wildcard $(TIDY_STAMPS:.ok=.d))
