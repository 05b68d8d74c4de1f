#define PP_SINGLE
#define KERNEL_NAME pp_sum_tile_single
#include "core/kernel/kernel_body_internal.h"
