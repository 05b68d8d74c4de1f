# The same tests, built or run in other ways. Each build has its own directory.
.PHONY: sanitize sanitize-threads coverage test-clang test-sqlite test-openblas
sanitize sanitize-threads coverage test-clang: | $(AFTER_SETUP)

# Arguments for a recursive make that builds in $(BUILD)/$(1) with the compiler $(2).
werror_build_flags = BUILD=$(BUILD)/$(1) CC='$(2)' CFLAGS='-O3 -Werror'

# The sqlite3 shell can open an instrumented extension only if the runtime is loaded first.
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
sanitize:
	@UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=allocator_may_return_null=1 \
	  $(MAKE) test BUILD=$(BUILD)/sanitize CC=gcc CFLAGS='-O2 -g1 $(SANITIZERS)' \
	  SQLITE_SHELL="env LD_PRELOAD=$$(gcc -print-file-name=libasan.so) sqlite3"

sanitize-threads:
	@TSAN_OPTIONS=halt_on_error=1 $(MAKE) test BUILD=$(BUILD)/threads CC=gcc \
	  CFLAGS='-O2 -g1 -fsanitize=thread' TESTS=tests/sql/test_threads.c

coverage:
	@mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) test BUILD=$(BUILD)/coverage CC=gcc CFLAGS='-Og --coverage -fprofile-update=atomic'
	gcovr $(BUILD)/coverage --filter core/ --filter ext/ --txt --print-summary \
	  --html-details $(BUILD)/coverage/index.html

# lint-clang builds in the same directory, so the two must not run at once.
test-clang: lint-clang
	@$(MAKE) $(call werror_build_flags,clang,$(CLANG)) test

# SQLITE_PREFIX contains another release of SQLite, as bin/sqlite3 and lib/libsqlite3.so.0. The
# default is conda-forge's, which must have STAT4: it calls SQL functions during query planning, and
# Debian's build does not. The slow programs that test only arithmetic are skipped.
ARITHMETIC_TESTS := $(call list_sql_tests,jf noise refine sampling views)
CONDA_sqlite := sqlite
SQLITE_PREFIX ?= $(TOOLS)/sqlite
test-sqlite: $(SQL_TESTS) $(EXTENSION) $(filter $(TOOLS)/sqlite.installed,$(SQLITE_PREFIX).installed)
	@$(SQLITE_PREFIX)/bin/sqlite3 --version
	@$(if $(filter $(TOOLS)/sqlite,$(SQLITE_PREFIX)),\
	  $(SQLITE_PREFIX)/bin/sqlite3 :memory: 'PRAGMA compile_options' | grep -x ENABLE_STAT4)
	@$(MAKE) test-sql LOG=sqlite.log TESTS='$(filter-out $(ARITHMETIC_TESTS),$(TESTS))' \
	  SQLITE_SHELL=$(abspath $(SQLITE_PREFIX))/bin/sqlite3 \
	  RUNNER='env LD_PRELOAD=$(abspath $(SQLITE_PREFIX))/lib/libsqlite3.so.0'

# The tests of resource limits, fork and exit depend on OpenBLAS's internals. `test` runs them with
# the system's version, and this runs them with the latest, by relinking the same objects.
CONDA_openblas := openblas[version=">=0.3.34",build="pthreads*"]
OPENBLAS_TESTS := $(call list_sql_tests,limits processes)

# test_processes searches /proc/PID/maps for "blas", so this path must not contain it.
LATEST_OPENBLAS_EXTENSION := $(BUILD)/relinked/ppfisher.so

$(LATEST_OPENBLAS_EXTENSION): $(CORE_OBJECTS) $(EXT_OBJECTS) | $(TOOLS)/openblas.installed
	$(call print_step,link $@) $(CC) $(SHARED_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
$(LATEST_OPENBLAS_EXTENSION): private override BLAS_ARCHIVES := $(TOOLS)/openblas/lib/libopenblas.a

test-openblas: $(LATEST_OPENBLAS_EXTENSION) $(EXTENSION) $(call list_programs,$(OPENBLAS_TESTS))
	@$(SQLITE_SHELL) :memory: '.load $<' 'SELECT pp_version()'
	@$(MAKE) test-sql LOG=openblas.log TESTS='$(filter $(TESTS),$(OPENBLAS_TESTS))' \
	  PPFISHER_EXTENSION=$(abspath $<)
