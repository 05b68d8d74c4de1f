# The tests that inject faults link with a copy of the extension; see faults.h.
FAULTY_EXTENSION := $(BUILD)/tests/faults/ppfisher.so
FAULT_WRAPPED_SYMBOLS := malloc calloc realloc free pthread_create pthread_join clock_gettime

# Linked in two steps, so that OpenBLAS, which checks no allocation, calls the unwrapped functions.
$(FAULTY_EXTENSION): $(BUILD)/tests/faults/faults.o $(CORE_OBJECTS) $(EXT_OBJECTS)
	@$(CC) -r -nostdlib $(FAULT_WRAPPED_SYMBOLS:%=-Wl,--wrap=%) -o $@.o $^
	$(call print_step,link $@) $(CC) -shared -Wl,--exclude-libs,ALL $(CFLAGS) $(LDFLAGS) -o $@ $@.o \
	  -lsqlite3 $(LIBRARIES)

$(BUILD)/tests/sql/test_faults $(BUILD)/tests/sql/test_interrupts: $(FAULTY_EXTENSION)
