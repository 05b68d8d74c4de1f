#include "ext/functions/version.h"

#include "core/platform/blas.h"
#include "core/platform/processor.h"

void pp_execute_version(sqlite3_context *context, int, sqlite3_value **) {
  char *text = sqlite3_mprintf("ppfisher %s; kernel %s; %s", PP_VERSION,
                               pp_get_instruction_set_name(), pp_get_blas_description());
  if (text)
    sqlite3_result_text(context, text, -1, sqlite3_free);
  else
    sqlite3_result_error_nomem(context);
}
