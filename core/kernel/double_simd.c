#define KERNEL_NAME pp_sum_tile_double
#include "core/kernel/kernel_body_internal.h"
