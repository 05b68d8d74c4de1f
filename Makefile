# `make` builds ./ppfisher.so. sql/manual/development.md lists the other targets.
VERSION := 0.3.0
BUILD ?= build
TOOLS ?= $(CURDIR)/build/tools
PYTHON ?= /usr/bin/python3
SQLITE_SHELL ?= sqlite3
MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := all

# The cross builds in tests/ports.mk lower these to the newest cross compilers available.
MIN_GCC_VERSION := 16
MIN_CLANG_VERSION := 22
CLANG ?= clang-$(MIN_CLANG_VERSION)

CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes \
  -Wmissing-prototypes -Wformat=2 -Wvla -Wundef -Wno-missing-field-initializers
# Clang's -Wconversion reports enum constants in floating-point arithmetic, where C treats them as int.
WARNINGS += $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),-Wno-enum-float-conversion)
SOURCE_FLAGS := -std=c23 -I. -D_GNU_SOURCE -DPP_VERSION='"$(VERSION)"' $(WARNINGS)
COMPILE = $(CC) $(SOURCE_FLAGS) -fPIC -fvisibility=hidden -fno-math-errno -pthread -MMD -MP \
  $(SYSTEM_FLAGS) $(CPPFLAGS) $(CFLAGS)

# Prints $(1) instead of the command that follows, and creates the target's directory. V=1 prints
# the command.
print_step = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '$(1)' &&)) mkdir -p $(@D) &&

TARGET_TRIPLE := $(shell $(CC) -dumpmachine 2>/dev/null || uname -m)
ARCHITECTURE := $(firstword $(subst -, ,$(TARGET_TRIPLE)))

# With `make -j setup ...`, the other goals wait until the packages are installed.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

include core/platform/system.mk
EXTENSION := $(if $(filter build,$(BUILD)),.,$(BUILD))/ppfisher.$(LIBRARY_SUFFIX)

# Each *_simd.c is compiled for every instruction set; see core/platform/processor.h.
KERNELS := portable $(if $(filter x86_64%,$(TARGET_TRIPLE)),avx2 avx512)
FLAGS_portable := -DPP_VECTOR_BYTES=16
FLAGS_avx2 := -DPP_VECTOR_BYTES=32 -mavx2 -mfma
FLAGS_avx512 := -DPP_VECTOR_BYTES=64 -mavx512f -mavx512dq -mfma -mprefer-vector-width=512
get_simd_flags = -ffp-contract=fast -DPP_VARIANT_SUFFIX=$(1) $(FLAGS_$(1))

list_objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_simd.c,$(1))) \
  $(foreach kernel,$(KERNELS),$(patsubst %.c,$(BUILD)/%.$(kernel).o,$(filter %_simd.c,$(1))))
CORE_OBJECTS := $(call list_objects,$(wildcard core/*/*.c))
EXT_OBJECTS := $(call list_objects,$(wildcard ext/*.c ext/*/*.c))

.PHONY: all setup demo clean check-compiler
.SECONDARY:
.DELETE_ON_ERROR:

all: $(EXTENSION)

setup:
	@sh ext/packaging/setup.sh $(MAKECMDGOALS)

demo: $(EXTENSION)
	@$(SQLITE_SHELL) -bail -cmd '.load $(EXTENSION)' :memory: '.read sql/demo.sql'

$(EXTENSION): $(CORE_OBJECTS) $(EXT_OBJECTS) | $(BLAS_PREREQUISITES)
	$(call print_step,link $@) $(CC) $(SHARED_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

check-compiler: | $(AFTER_SETUP)
	@printf '%s\n' '#if __clang__ ? __clang_major__ < $(MIN_CLANG_VERSION) : __GNUC__ < $(MIN_GCC_VERSION)' \
	  '#error' '#endif' | $(CC) -E -x c - >/dev/null 2>&1 || { \
	  echo "ppfisher is written in C23 and requires GCC $(MIN_GCC_VERSION) or Clang $(MIN_CLANG_VERSION), or later."; \
	  echo "CC=$(CC) is: $$($(CC) --version 2>&1 | head -n 1)"; \
	  echo "Install a newer compiler and select it, as in: make CC=gcc-$(MIN_GCC_VERSION)"; exit 1; } >&2

$(BUILD)/%.o: %.c | check-compiler
	$(call print_step,compile $<) $(COMPILE) -c -o $@ $<

define define_simd_rule
$(BUILD)/%.$(1).o: %.c | check-compiler
	$$(call print_step,compile $$< for $(1)) $$(COMPILE) $(call get_simd_flags,$(1)) -c -o $$@ $$<
endef
$(foreach kernel,$(KERNELS),$(eval $(call define_simd_rule,$(kernel))))

# Installs the conda-forge packages listed in CONDA_name into $(TOOLS)/name.
$(TOOLS)/%.installed:
	$(call print_step,install $* with micromamba) micromamba create --quiet --yes --prefix $(TOOLS)/$* \
	  --override-channels --channel conda-forge $(CONDA_$*:%='%')
	@touch $@

clean:
	rm -rf $(BUILD) $(EXTENSION)

include ext/packaging/packages.mk ext/packaging/install.mk
# The source distribution has no tests/.
include $(wildcard tests/tests.mk tests/variants.mk tests/ports.mk tests/lint.mk tests/*/*.mk)
-include $(wildcard $(foreach directory,core ext tests static/ext,$(BUILD)/$(directory)/*.d $(BUILD)/$(directory)/*/*.d))
