#include "core/platform/processor.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char *const INSTRUCTION_SET_NAMES[] = {"portable", "avx2", "avx512"};

static pp_instruction_set selected_set;

static pp_instruction_set detect_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    return PP_AVX512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return PP_AVX2;
#endif
  return PP_PORTABLE;
}

static void select_instruction_set() {
  const char *requested_name = getenv("PPFISHER_KERNEL");
  selected_set = detect_instruction_set();
  for (pp_instruction_set candidate = PP_PORTABLE; requested_name && candidate < selected_set;
       candidate++)
    if (strcmp(requested_name, INSTRUCTION_SET_NAMES[candidate]) == 0)
      selected_set = candidate;
}

pp_instruction_set pp_get_instruction_set() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, select_instruction_set);
  return selected_set;
}

const char *pp_get_instruction_set_name() {
  return INSTRUCTION_SET_NAMES[pp_get_instruction_set()];
}
