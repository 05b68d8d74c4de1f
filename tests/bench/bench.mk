# NumPy's fit runs one thread per core, so its BLAS is limited to one thread.
SCAN_PROGRAM := $(BUILD)/tests/bench/read
RUN_BENCHMARK = PPFISHER_EXTENSION=$(EXTENSION) PPFISHER_READER=$(SCAN_PROGRAM) PYTHONPATH=tests/studies \
  OPENBLAS_NUM_THREADS=1 $(PYTHON) -B

# `make bench-NAME` runs tests/bench/NAME.py or NAME_speed.py, and PARTS selects among its parts.
# Packages for bench bench-views: umap-learn
BENCHMARKS := targets functions interfaces sweep bounded clusters outliers queries report interrupts inference views compare
.PHONY: bench $(BENCHMARKS:%=bench-%)
bench: $(BENCHMARKS:%=bench-%)

$(BENCHMARKS:%=bench-%): bench-%: $(EXTENSION) $(SCAN_PROGRAM)
	@$(RUN_BENCHMARK) $(wildcard tests/bench/$*.py tests/bench/$*_speed.py) $(PARTS)

$(SCAN_PROGRAM): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lsqlite3

KERNEL_BENCH := $(BUILD)/tests/bench/kernel
.PHONY: bench-kernel
bench: bench-kernel
bench-kernel: $(KERNEL_BENCH)
	@printf '\n| Billions of pairs a second | d = 2 | 4 | 8 | 16 | 32 | 100 |\n|---|---|---|---|---|---|---|\n'
	@for kernel in $(KERNELS); do PPFISHER_KERNEL=$$kernel $< || exit; done

$(KERNEL_BENCH).o: SOURCE_FLAGS += -ffp-contract=fast
$(KERNEL_BENCH): %: %.o $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)
