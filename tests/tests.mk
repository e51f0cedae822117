# Building and running the tests, the fuzzers and the benchmark.

SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c tests/support/*/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
TEST_ARCHIVES := $(BUILD)/libsupport.a $(BUILD)/libperftop.a

$(BUILD)/libsupport.a: $(SUPPORT)

$(FUZZERS): TEST_LDFLAGS := -fsanitize=fuzzer
$(UNIT_TESTS) $(FUZZERS): %: %.o $(TEST_ARCHIVES)
	$(call brief,LD $@)$(LINK) $(TEST_LDFLAGS) $^ $(LIBS) -lcmocka -ljansson -o $@

unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)

# `make asan` leaves build/asan/perftop, and so on. clang, since gcc's UBSan ignores log_path
# beside ASan, and the end-to-end tests find reports by their files.
CLANG ?= clang
MEMORY_CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all
instrumented = $(MAKE) $(JOBS) BUILD=$(BUILD)/$1 CC='$(CLANG)' CPPFLAGS= \
	CFLAGS='-O1 -g -fno-omit-frame-pointer $2'

quick:
	@+$(MAKE) $(JOBS) all unit-tests
plain:
	@+$(MAKE) $(JOBS) all unit-tests $(BUILD)/perftop-demo
asan:
	@+$(call instrumented,asan,$(MEMORY_CHECKS)) all unit-tests
tsan:
	@+$(call instrumented,tsan,-fsanitize=thread) all
libfuzzer:
	@+$(call instrumented,libfuzzer,$(MEMORY_CHECKS) -fsanitize=fuzzer-no-link) fuzzers

check: ## run the unit tests and the quick end-to-end tests; installs nothing
	@missing=$$(for library in cmocka jansson; do \
		$(PKG_CONFIG) --exists $$library || echo $$library; done; \
		/usr/bin/python3 -c 'import pytest' 2>/dev/null || echo pytest); \
	[ -z "$$missing" ] || { \
		echo "Missing:" $$missing"; run contrib/install-deps check to install them." >&2; exit 1; }
	@+tests/run quick

SUITES ?= plain
test: ## install what the tests need and run them; tests/run lists other SUITES
	@contrib/install-deps build test lab $(if $(filter-out plain,$(SUITES)),sanitize)
	@tests/unpack-prometheus
	@tests/unpack-profiler-cli
	@+tests/run $(SUITES)

test-runtimes: ## test other versions of Python, Java, Node and Go, or only RUNTIMES='python=3.13 ...'
	@contrib/install-deps build test lab
	@$(MAKE) $(JOBS) all
	@PERFTOP=$(BUILD)/perftop tests/run-runtimes $(RUNTIMES)

FUZZ_SECONDS ?= 60
fuzz: ## fuzz each parser for FUZZ_SECONDS, or only FUZZ='formula ...'
	@contrib/install-deps build sanitize
	@$(MAKE) $(JOBS) libfuzzer
	@tests/fuzz/run -max_total_time=$(FUZZ_SECONDS) $(FUZZ)

bench: ## compare perftop's costs with perf's, all of them or only BENCH='latency ...'
	@contrib/install-deps build bench
	@$(MAKE) $(JOBS) all
	@PERFTOP=$(BUILD)/perftop tests/bench/run $(BENCH)

.PHONY: unit-tests fuzzers quick plain asan tsan libfuzzer check test test-runtimes fuzz bench
