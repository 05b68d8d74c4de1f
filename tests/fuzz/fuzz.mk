# `make fuzz` runs each tests/fuzz/NAME.c under libFuzzer, and `make fuzz-NAME` runs one.
# A corpus grows in build/fuzz/corpus/NAME, from the directories in FUZZ_SEEDS_NAME.
FUZZ_SECONDS ?= 600
FUZZ_SEEDS_blob := $(wildcard tests/fixtures/format*/)
FUZZ_SEEDS_spec := tests/fixtures/specs
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD := $(BUILD)/fuzz

.PHONY: fuzz fuzz-programs $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

fuzz-programs: | $(AFTER_SETUP)
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=$(CLANG) CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' \
	  $(FUZZERS:%=$(FUZZ_BUILD)/tests/fuzz/%)

$(FUZZERS:%=fuzz-%): fuzz-%: fuzz-programs
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	UBSAN_OPTIONS=print_stacktrace=1 $(FUZZ_BUILD)/tests/fuzz/$* \
	  -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=256 -print_final_stats=1 \
	  -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* $(FUZZ_SEEDS_$*)

# The extension is linked in, so that the fuzzer sees its coverage.
$(FUZZERS:%=$(BUILD)/tests/fuzz/%): %: %.o $(CORE_OBJECTS) $(EXT_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ -lsqlite3 $(LIBRARIES)
