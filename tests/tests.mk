# Each tests/core/test_*.c and tests/sql/test_*.c is one cmocka program. TESTS chooses among them.
TESTS ?= $(wildcard tests/core/test_*.c tests/sql/test_*.c)
list_programs = $(patsubst %.c,$(BUILD)/%,$(filter $(1),$(TESTS)))
CORE_TESTS := $(call list_programs,tests/core/%)
SQL_TESTS := $(call list_programs,tests/sql/%)
list_sql_tests = $(patsubst %,tests/sql/test_%.c,$(1))
TEST_LIBRARIES ?= -lsqlite3 -lcmocka
SUPPORT_OBJECTS := $(call list_objects,$(wildcard tests/support/*.c))
NUMERIC_SUPPORT_OBJECTS := $(filter-out $(BUILD)/tests/support/sql%,$(SUPPORT_OBJECTS))

export PPFISHER_EXTENSION := $(abspath $(EXTENSION))
export PYTHONDONTWRITEBYTECODE := 1
export SQLITE_SHELL

# The makefiles in the directories of tests/ add their own targets to this.
.PHONY: test-clients
test-clients:

LOG := log
.PHONY: test test-core test-sql FORCE
test: test-core test-sql
test-core: $(CORE_TESTS:%=%.$(LOG))
test-sql: $(SQL_TESTS:%=%.$(LOG))
$(SQL_TESTS:%=%.$(LOG)): $(EXTENSION)

# `make -j` runs the programs in parallel. RUNNER is a command prefix, such as valgrind or an emulator.
$(addsuffix .$(LOG),$(CORE_TESTS) $(SQL_TESTS)): %.$(LOG): % FORCE
	@start_time=$$(date +%s); $(RUNNER) $<$(EXECUTABLE_SUFFIX) >$@ 2>&1 || { cat $@; echo "FAILED $<"; exit 1; }; \
	  echo "passed $(@:.log=): $$(grep -c ' OK ]' $@) tests in $$(($$(date +%s) - start_time)) s"

$(CORE_TESTS): %: %.o $(NUMERIC_SUPPORT_OBJECTS) $(CORE_OBJECTS)
	$(call print_step,link $@) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(LIBRARIES)

$(SQL_TESTS): %: %.o $(SUPPORT_OBJECTS)
	$(call print_step,link $@) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LIBRARIES) -lm -pthread
