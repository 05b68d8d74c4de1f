# File suffixes and link flags for each operating system. SYSTEM is Node's process.platform.
SYSTEM := $(or $(if $(findstring mingw,$(TARGET_TRIPLE)),win32),\
  $(if $(findstring darwin,$(TARGET_TRIPLE))$(findstring macos,$(TARGET_TRIPLE)),darwin),linux)
LIBRARIES = $(BLAS) -lm -pthread

ifeq ($(SYSTEM),linux)
LIBRARY_SUFFIX := so

# Hosts load extensions with RTLD_GLOBAL, so only the entry point is exported. OpenBLAS's buffers
# are never unmapped, so the library is never unloaded.
STRICT_LINK ?= -Wl,-z,defs
SHARED_FLAGS = -shared $(STRICT_LINK) -Wl,--exclude-libs,ALL -Wl,-z,nodelete -Wl,-soname,ppfisher.so

# Debian's default libopenblas.a may be a symbolic link to the OpenMP build, so the pthreads build is
# named by path. The compiler's triple need not be Debian's, and Clang has no -print-multiarch.
BLAS_DIRECTORY ?= /usr/lib/$(or $(shell $(CC) -print-multiarch 2>/dev/null),$(ARCHITECTURE)-linux-gnu)
find_archive = $(or $(wildcard $(BLAS_DIRECTORY)/$(1)),$(shell $(CC) -print-file-name=$(notdir $(1))))
BLAS_ARCHIVES ?= $(call find_archive,liblapacke.a) $(call find_archive,openblas-pthread/libopenblas.a)
BLAS_WRAPPED := getenv munmap blas_memory_alloc blas_memory_free gotoblas_dynamic_quit \
  blas_thread_init
BLAS = $(BLAS_WRAPPED:%=-Wl,--wrap=%) $(BLAS_ARCHIVES)
BLAS_PREREQUISITES := check-blas

.PHONY: check-blas
check-blas: | $(AFTER_SETUP)
	@for archive in $(filter-out -%,$(BLAS_ARCHIVES)); do \
	  if [ ! -f $$archive ]; then problem='was not found'; \
	  elif grep -qF -e GOMP_parallel -e __kmpc_fork_call $$archive; then problem='was built with OpenMP'; \
	  else continue; fi; \
	  echo "$$archive $$problem. Run 'make setup', or set BLAS_ARCHIVES to the static libraries" \
	    "of LAPACKE and of a pthreads or serial build of OpenBLAS." >&2; exit 1; \
	done
endif

ifeq ($(SYSTEM),darwin)
LIBRARY_SUFFIX := dylib
SHARED_FLAGS = -dynamiclib

# OPENBLAS is the prefix of an OpenBLAS that includes LAPACKE. Apple's SQLite headers disable extensions.
OPENBLAS ?= $(shell brew --prefix openblas)
SQLITE ?= $(shell brew --prefix sqlite)
SYSTEM_FLAGS := -isystem $(OPENBLAS)/include -isystem $(SQLITE)/include
BLAS := -L$(OPENBLAS)/lib -lopenblas
endif

ifeq ($(SYSTEM),win32)
LIBRARY_SUFFIX := dll
EXECUTABLE_SUFFIX := .exe
SHARED_FLAGS = -shared -static

# GCC does not align the Windows stack for AVX. It checks format strings against msvcrt's printf, and
# reports mingw-w64's isnan macro as a float conversion.
SYSTEM_FLAGS := -Wa,-muse-unaligned-vector-move -Wformat=0 -Wno-float-conversion

# OPENBLAS_DLL is an OpenBLAS that includes LAPACKE. It is renamed so that it is not shared with the
# host, and delay-loaded so that blas_windows.c can load it from the extension's directory.
BLAS_RUNTIME_FILES := $(BUILD)/ppfisher_openblas.dll
BLAS := $(BUILD)/openblas_imports.a
BLAS_PREREQUISITES := $(BLAS) $(BLAS_RUNTIME_FILES)

$(BLAS_RUNTIME_FILES): $(OPENBLAS_DLL)
	$(if $<,,$(error Set OPENBLAS_DLL to the path of openblas.dll))
	$(call print_step,copy $(<F)) cp $< $@

$(BLAS): $(wildcard core/*/*.c)
	$(call print_step,list the imports from OpenBLAS) \
	  { echo EXPORTS; grep -ohE '\b(cblas|LAPACKE|openblas)_\w+' $^ | sort -u; } >$@.def
	@$$($(CC) -print-prog-name=dlltool) -d $@.def -D $(notdir $(BLAS_RUNTIME_FILES)) -y $@
endif
