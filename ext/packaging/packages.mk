# The Python and npm packages, and the static library. Each binary package contains OpenBLAS.
.PHONY: bundle wheel sdist npm static check-node

# The OpenBLAS versions that packages ship: Debian 12's on Linux, and conda-forge's on Windows.
# 0.3.34 can crash in dgemm on AMD Zen 4 and 5 (OpenBLAS issues 6013 and 6021).
OPENBLAS_VERSION_linux := 0.3.21
OPENBLAS_VERSION_win32 := 0.3.31
OPENBLAS_VERSION ?= $(OPENBLAS_VERSION_$(SYSTEM))

# Fails unless one of the files $(1) contains OPENBLAS_VERSION. An empty value accepts any version.
check_openblas_version = $(if $(OPENBLAS_VERSION),grep -qwF 'OpenBLAS $(OPENBLAS_VERSION)' $(1) || { \
  echo "Packages are pinned to OpenBLAS $(OPENBLAS_VERSION) but this build uses" \
    "$$(grep -ahoE 'OpenBLAS [0-9]+[.][0-9.]+' $(1) | head -n 1). Set OPENBLAS_VERSION to accept it." >&2; \
  exit 1; },true)

BUNDLE := $(BUILD)/bundle
BUNDLE_EXTENSION := $(BUILD)/linked/$(notdir $(EXTENSION))

# On Linux the objects are relinked against glibc OLDEST_GLIBC. An empty value selects the system's
# glibc, and micromamba is then not needed.
ifeq ($(SYSTEM),linux)
OLDEST_GLIBC ?= 2.28
WHEEL_PLATFORM := $(if $(OLDEST_GLIBC),manylinux_$(subst .,_,$(OLDEST_GLIBC))_$(ARCHITECTURE))
else ifeq ($(SYSTEM),win32)
WHEEL_PLATFORM := win_amd64
endif

ifneq ($(OLDEST_GLIBC),)
GLIBC := glibc-$(OLDEST_GLIBC)-$(ARCHITECTURE)
CONDA_$(GLIBC) := sysroot_linux-$(ARCHITECTURE:x86_64=64)=$(OLDEST_GLIBC)
SYSROOT := $(TOOLS)/$(GLIBC)/$(ARCHITECTURE)-conda-linux-gnu/sysroot
OLD_GLIBC_FLAGS := --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64
$(BUNDLE_EXTENSION): | $(TOOLS)/$(GLIBC).installed
endif

$(BUNDLE_EXTENSION): $(CORE_OBJECTS) $(EXT_OBJECTS) | $(BLAS_PREREQUISITES)
	$(call print_step,link $@) $(CC) $(SHARED_FLAGS) -s $(OLD_GLIBC_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# The licences of the linked libraries, as NAME:debian-package. They are optional in `make bundle`.
NOTICES := OpenBLAS:libopenblas-pthread-dev LAPACK:liblapacke-dev \
  $(if $(filter win32,$(SYSTEM)),mingw-w64:mingw-w64-common)
copy_notices = mkdir -p $(1) && for notice in $(NOTICES); do \
  cp /usr/share/doc/$${notice\#*:}/copyright $(1)/$${notice%:*}.txt || $(2); done

bundle: $(BUNDLE_EXTENSION)
	@$(call check_openblas_version,$< $(BLAS_RUNTIME_FILES))
	@rm -rf $(BUNDLE)
	@$(call copy_notices,$(BUNDLE)/licenses,$(if $(filter bundle,$(MAKECMDGOALS)),true,exit))
	@cp $< $(BLAS_RUNTIME_FILES) sql/data/samples.sql $(BUNDLE)
	@cp sql/data/README.md $(BUNDLE)/licenses/samples.md
	@echo $(VERSION) >$(BUNDLE)/VERSION

wheel: bundle
	@$(PYTHON) ext/packaging/python/backend.py wheel $(BUILD) $(BUNDLE) $(WHEEL_PLATFORM)

sdist: | $(AFTER_SETUP)
	@$(PYTHON) ext/packaging/python/backend.py sdist $(BUILD)

MIN_NODE_VERSION := 26
check-node:
	@node -e 'process.exit(+(parseInt(process.versions.node) < $(MIN_NODE_VERSION)))' || { \
	  echo "Node.js $(MIN_NODE_VERSION) or later is required; found: $$(node --version 2>&1)" >&2; exit 1; }

npm: check-node bundle
	@rm -rf $(BUILD)/npm && cp -R $(BUNDLE) $(BUILD)/npm && cp ext/packaging/npm/* $(BUILD)/npm
	@cd $(BUILD)/npm && npm pkg set version=$(VERSION) 'os[]=$(SYSTEM)' \
	  'cpu[]=$(patsubst aarch64,arm64,$(ARCHITECTURE:x86_64=x64))' && \
	  echo "wrote $(BUILD)/$$(npm pack --silent --pack-destination ..)"

# One object whose only global symbol is the entry point, so that it cannot conflict with a host's BLAS.
STATIC_LIBRARY := $(BUILD)/libppfisher.a
static: $(STATIC_LIBRARY)

$(BUILD)/static/%.o: %.c | check-compiler
	$(call print_step,compile $< with SQLITE_CORE) $(COMPILE) -DSQLITE_CORE -c -o $@ $<

STATIC_EXT_OBJECTS := $(EXT_OBJECTS:$(BUILD)/%=$(BUILD)/static/%)
$(STATIC_LIBRARY): $(CORE_OBJECTS) $(STATIC_EXT_OBJECTS) | $(BLAS_PREREQUISITES)
	$(call print_step,link $@) $(CC) -r -nostdlib $(LDFLAGS) -o $(BUILD)/static/ppfisher.o $^ $(BLAS)
	@$$($(CC) -print-prog-name=objcopy) --keep-global-symbol=sqlite3_ppfisher_init \
	  $(BUILD)/static/ppfisher.o
	@$(AR) rcs $@ $(BUILD)/static/ppfisher.o
