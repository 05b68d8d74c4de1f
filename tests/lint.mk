CLANG_FORMAT ?= clang-format-$(MIN_CLANG_VERSION)
CLANG_TIDY ?= clang-tidy-$(MIN_CLANG_VERSION)

C_SOURCES := $(wildcard core/*/*.c ext/*.c ext/*/*.c tests/*/*.c)
C_HEADERS := $(wildcard core/*/*.h ext/*.h ext/*/*.h tests/*/*.h)
PYTHON_SOURCES := $(wildcard sql/*/*.py tests/*/*.py ext/packaging/python/*.py ext/packaging/python/*/*.py)
TYPED_SOURCES := $(filter-out $(wildcard tests/*/test_*.py),$(PYTHON_SOURCES))

# Another makefile adds a check with `lint: lint-NAME`.
LINTERS := lint-layout lint-format lint-tidy lint-gcc lint-clang lint-python lint-shell
.PHONY: lint $(LINTERS) objects
lint: $(LINTERS)
$(LINTERS): | $(AFTER_SETUP)

lint-layout:
	@$(PYTHON) tests/lint/layout.py

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_SOURCES) $(C_HEADERS)

lint-tidy: $(C_SOURCES:%.c=$(BUILD)/tidy/%.passed)

# Depending on the object file reruns the check whenever an included header changes.
$(BUILD)/tidy/%.passed: %.c $(BUILD)/%.o .clang-tidy
	@echo clang-tidy $<
	@$(CLANG_TIDY) --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@install -D /dev/null $@

$(BUILD)/tidy/%_simd.passed: %_simd.c $(BUILD)/%_simd.portable.o .clang-tidy
	@echo clang-tidy $<
	@$(foreach kernel,$(KERNELS),$(CLANG_TIDY) --quiet $< \
	  -- $(SOURCE_FLAGS) -fno-caret-diagnostics $(call get_simd_flags,$(kernel)) &&) true
	@install -D /dev/null $@

lint-clang:
	@$(MAKE) $(call werror_build_flags,clang,$(CLANG)) objects

# Reuse the main build if it already has these flags.
ifeq ($(CC) $(CFLAGS),cc -O3 -Werror)
lint-gcc: objects
else
lint-gcc:
	@$(MAKE) $(call werror_build_flags,gcc,gcc) objects
endif

objects: $(CORE_OBJECTS) $(call list_objects,$(filter-out core/%,$(C_SOURCES)))

lint-python:
	$(PYTHON) -m flake8 $(PYTHON_SOURCES)
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy $(TYPED_SOURCES)

lint-shell:
	shellcheck .ci/run $(wildcard ext/*/*.sh tests/*/*.sh)
