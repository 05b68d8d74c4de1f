/* The private copy of OpenBLAS. It starts no threads, and may be called from any number of threads
 * concurrently. */
#ifndef PP_PLATFORM_BLAS_H
#define PP_PLATFORM_BLAS_H

/* Must be called before any BLAS function. Returns false if PP_BLAS_REQUIREMENTS are not met. */
[[nodiscard]] bool pp_initialize_blas(void);

#ifdef _WIN32
#define PP_BLAS_REQUIREMENTS                                                                       \
  "ppfisher_openblas.dll in the same directory, and the Visual C++ runtime"
#else
#define PP_BLAS_REQUIREMENTS "128 MB of address space for OpenBLAS; raise ulimit -v"
#endif

/* Returns the OpenBLAS version and the processor type of its selected kernels. */
const char *pp_get_blas_description(void);

/* Runs `action`, a LAPACK call that owns no resources, and aborts it if `should_stop` returns true
 * between two BLAS calls. Some platforms never call `should_stop`. */
void pp_run_interruptible_call(void (*action)(void *), bool (*should_stop)(void *), void *argument);

#endif
