# Cross builds. Their compilers and libraries are unpacked under TOOLS, not installed system-wide.
PORTS := packages-aarch64 packages-windows test-aarch64 test-windows compile-macos
.PHONY: $(PORTS)
$(PORTS): | $(AFTER_SETUP)

# The newest cross compilers on conda-forge. Debian's are GCC 12, which lacks C23.
CROSS_GCC_VERSION := 15
ZIG_CLANG_VERSION := 20
cross_build_flags = $(call werror_build_flags,$(1),$(2)) MIN_GCC_VERSION=$(CROSS_GCC_VERSION)

# aarch64, under qemu. It is about 25 times slower, so only the fast programs run by default.
EMULATED_TESTS ?= tests/core/test_matrix.c tests/core/test_pairs.c \
  $(call list_sql_tests,format inputs jf2 labels lda lda_inference local marginals mixtures notation \
  pca preprocessing q0 refit roles samples scoring sources spec states weights)
CONDA_gcc-aarch64 := gcc_impl_linux-aarch64>=$(CROSS_GCC_VERSION)
ARM_CC := $(TOOLS)/gcc-aarch64/bin/aarch64-conda-linux-gnu-gcc
ARM := $(TOOLS)/arm64
ARM_PACKAGES := libc6 libopenblas-pthread-dev liblapacke-dev libcmocka0 libcmocka-dev sqlite3 \
  libsqlite3-0 libsqlite3-dev libreadline8 libtinfo6 zlib1g
ARM_APT := apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root \
  -o Dir::State::Lists=$(ARM)/lists -o Dir::State::Status=/dev/null -o Dir::Cache=$(ARM)
ARM_LIB := $(ARM)/usr/lib/aarch64-linux-gnu
ARM_LIBRARY_PATH := $(ARM_LIB):$(ARM)/lib/aarch64-linux-gnu
QEMU := qemu-aarch64 -cpu cortex-a72 -L $(ARM) -E LD_LIBRARY_PATH=$(ARM_LIBRARY_PATH)
AARCH64_BUILD_FLAGS = $(call cross_build_flags,aarch64,$(ARM_CC)) BLAS_DIRECTORY=$(ARM_LIB) \
  CPPFLAGS='-isystem $(ARM)/usr/include -isystem $(ARM)/usr/include/aarch64-linux-gnu/openblas-pthread' \
  LDFLAGS='-L$(ARM_LIB) -Wl,--allow-shlib-undefined'

$(ARM).installed: | $(AFTER_SETUP)
	$(call print_step,unpack the libraries for aarch64) mkdir -p $(ARM)/lists/partial
	@cd $(ARM) && $(ARM_APT) update && $(ARM_APT) download $(ARM_PACKAGES)
	@for package in $(ARM)/*.deb; do dpkg-deb --extract $$package $(ARM) || exit; done
	@touch $@

# conda-forge's specs file adds the compiler's own directory as an RPATH, which must not be shipped.
$(TOOLS)/gcc-aarch64.patched: $(TOOLS)/gcc-aarch64.installed
	@sed -i 's/%{!static:-rpath [^}]*}//' $$($(ARM_CC) -print-file-name=specs)
	@touch $@

packages-aarch64: $(ARM).installed $(TOOLS)/gcc-aarch64.patched
	@$(MAKE) $(AARCH64_BUILD_FLAGS) wheel npm

test-aarch64: $(ARM).installed $(TOOLS)/gcc-aarch64.patched
	@$(MAKE) $(AARCH64_BUILD_FLAGS) test TESTS='$(EMULATED_TESTS)' RUNNER='$(QEMU)' \
	  SQLITE_SHELL='$(QEMU) $(ARM)/usr/bin/sqlite3'

# The Windows and macOS builds use copies of the system's SQLite, LAPACKE and OpenBLAS headers.
HEADERS := $(TOOLS)/headers
$(HEADERS).installed: | $(AFTER_SETUP)
	@mkdir -p $(HEADERS)/include
	@cp /usr/include/sqlite3*.h /usr/include/lapack*.h /usr/include/*/openblas-pthread/*.h $(HEADERS)/include
	@sed -i '/define OPENBLAS_OS_LINUX/d' $(HEADERS)/include/openblas_config.h
	@touch $@

# Windows, under Wine. A test program that includes a POSIX header is skipped, unless it has a _WIN32
# branch.
CONDA_gcc-windows := gcc_impl_win-64>=$(CROSS_GCC_VERSION)
CONDA_windows := --platform win-64 libopenblas=$(OPENBLAS_VERSION_win32)=pthreads* sqlite
WINDOWS_CC := $(TOOLS)/gcc-windows/bin/x86_64-w64-mingw32-gcc
WINDOWS_TOOLS := $(TOOLS)/gcc-windows.installed $(TOOLS)/windows.installed $(HEADERS).installed
WINDOWS_DLLS := $(TOOLS)/windows/Library/bin
WINDOWS_BUILD_FLAGS = $(call cross_build_flags,windows,$(WINDOWS_CC)) \
  OPENBLAS_DLL=$(WINDOWS_DLLS)/openblas.dll CPPFLAGS='-isystem $(HEADERS)/include -isystem $(CMOCKA)/include'
WINDOWS_TESTS ?= $(shell for source in tests/sql/test_*.c; do grep -q _WIN32 $$source || \
  ! grep -qE 'include <(dlfcn|execinfo|glob|sys/.*|unistd)\.h>|ulimit' $$source || continue; echo $$source; done)
WINE := env WINEPREFIX=$(TOOLS)/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= \
  WINEPATH=$(WINDOWS_DLLS) wine

# There is no cmocka package for mingw-w64, so it is built from Debian's source.
CMOCKA := $(TOOLS)/cmocka
SOURCE_APT := apt-get -qq -o Dir::Etc::SourceList=$(CMOCKA)/sources.list -o Dir::Etc::SourceParts=- \
  -o Dir::State::Lists=$(CMOCKA)/lists -o Dir::Cache=$(CMOCKA) -o APT::Sandbox::User=root
$(CMOCKA).installed: | $(TOOLS)/gcc-windows.installed $(AFTER_SETUP)
	$(call print_step,build cmocka for Windows) mkdir -p $(CMOCKA)/lists/partial
	@. /etc/os-release && apt-get indextargets --format 'deb-src $$(REPO_URI) $$(RELEASE) main' \
	  "Codename: $$VERSION_CODENAME" 'Component: main' | sort -u >$(CMOCKA)/sources.list
	@cd $(CMOCKA) && $(SOURCE_APT) update && $(SOURCE_APT) source --download-only cmocka && \
	  tar --extract --strip-components=1 --file cmocka_*.orig.tar.xz && \
	  $(WINDOWS_CC) -std=gnu17 -w -c -Iinclude -DHAVE_SIGNAL_H -DHAVE_MALLOC_H -DHAVE_INTTYPES_H src/cmocka.c
	@touch $@

$(TOOLS)/wine.installed: | $(AFTER_SETUP)
	$(call print_step,prepare Wine) $(WINE) wineboot --init >$(TOOLS)/wine.log 2>&1
	@touch $@

packages-windows: $(WINDOWS_TOOLS)
	@$(MAKE) $(WINDOWS_BUILD_FLAGS) wheel npm

# A program that starts while an idle Wine server exits loses its connection, so the server is given
# a timeout of two minutes. That command fails if a server is already running.
test-windows: $(WINDOWS_TOOLS) $(CMOCKA).installed $(TOOLS)/wine.installed
	@WINEPREFIX=$(TOOLS)/wine wineserver --persistent=120 >/dev/null 2>&1 || true
	@$(MAKE) $(WINDOWS_BUILD_FLAGS) test TESTS='$(WINDOWS_TESTS)' RUNNER='$(WINE)' \
	  TEST_LIBRARIES='-static $(CMOCKA)/cmocka.o $(WINDOWS_DLLS)/../lib/sqlite3.lib'

# macOS has no emulator. Every file is compiled for it, and linked without OpenBLAS.
CONDA_zig := zig
compile-macos: $(TOOLS)/zig.installed $(HEADERS).installed
	@ZIG_GLOBAL_CACHE_DIR=$(TOOLS)/zig/cache ZIG_LOCAL_CACHE_DIR=$(TOOLS)/zig/cache \
	  $(MAKE) all BUILD=$(BUILD)/macos CC='$(TOOLS)/zig/bin/zig cc -target aarch64-macos.11.0' \
	  TARGET_TRIPLE=aarch64-macos CFLAGS='-O0 -g0 -Werror -fno-sanitize=undefined' OPENBLAS=$(HEADERS) SQLITE=$(HEADERS) \
	  MIN_CLANG_VERSION=$(ZIG_CLANG_VERSION) BLAS='-undefined dynamic_lookup'
