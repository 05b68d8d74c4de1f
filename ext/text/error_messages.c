#include "ext/text/error_messages.h"

#include "ext/sqlite.h"

#include <stdarg.h>
#include <string.h>

#define DAMAGED(defect) "the state or model is damaged: " defect "; make it again from its table"

/* {name} and {value} are those fields of the pp_error, and {0} to {4} are its counts. */
static const char *const TEMPLATES[] = {
    [PP_ERROR_ASYMMETRIC_COVARIANCE] =
        "the covariance is not symmetric; make its entries ({0}, {1}) and ({2}, {3}) equal",
    [PP_ERROR_BANDWIDTH_TOO_SMALL] =
        "the bandwidth is too small relative to the range of the rows: raise h",
    [PP_ERROR_COLUMN_OVERFLOW] = "column \"{name}\" is too near the limits of a double; rescale it",
    [PP_ERROR_COLUMN_UNDERFLOW] = "column \"{name}\" varies too little for a double; rescale it",
    [PP_ERROR_COMPARED_CLASS_COUNT] =
        "a comparison needs from 2 to {1} classes, and these rows have {0}; give \"class\" another "
        "column, or group its values in a view",
    [PP_ERROR_CONSTANT_COLUMNS] =
        "every column is constant over the {0} rows used; add a column that varies",
    [PP_ERROR_CONSTANT_SCORES] = "a direction's scores are all equal; use rows that differ",
    [PP_ERROR_FRACTIONAL_CLASS_WEIGHTS] =
        "a test takes weights as counts of rows, and some of these are not whole numbers; leave "
        "out \"weight\", or give counts",
    [PP_ERROR_FRACTIONAL_WEIGHTS] =
        "some weights are fractions; round them, or leave out \"weight\": tests and \"h\": "
        "\"auto\" count a weight as that many rows",
    [PP_ERROR_INDEFINITE_COVARIANCE] = "the covariance is not positive definite; every combination "
                                       "of the variables needs a positive variance",
    [PP_ERROR_LAPACK] = "LAPACK's {name} failed with code {value}; try rescaling the columns",
    [PP_ERROR_MIXTURE_INDEX] = "a mixture has no formula for {name}; use the index jf2 or qf",
    [PP_ERROR_MIXTURE_QF_INFINITE] =
        "qf is infinite, since in some direction the component of row {0} has at least twice the "
        "variance of the whole mixture; narrow it, or use jf2",
    [PP_ERROR_MIXTURE_QF_OVERFLOW] = "qf exceeds a double, since a component lies far out or is "
                                     "very narrow; move or widen it, or use jf2",
    [PP_ERROR_MOSTLY_INCOMPLETE_ROWS] =
        "only {0} of {1} rows are complete; set \"missing\" to \"impute\" to use them all, or to "
        "\"drop\" to fit those alone, or leave out column \"{name}\", which has the most missing "
        "values ({2}), with \"exclude\"",
    [PP_ERROR_NEGATIVE_WEIGHT] = "the weight is negative; weights must be 0 or more",
    [PP_ERROR_NEWER_FORMAT] = "the state or model is in format {0}, which is newer than this "
                              "build's format {1}; upgrade ppfisher",
    [PP_ERROR_NEWER_SECTION] =
        "the state or model has a section that only a newer format can read; upgrade ppfisher",
    [PP_ERROR_NOISE_TEST_OF_LDA] = "lda has no white-noise test; pp_dimension tests its roots",
    [PP_ERROR_NOISE_TEST_OF_PCA] = "pca orders directions by variance, which says nothing about "
                                   "noise; test a fit by jf2 or fobi",
    [PP_ERROR_NOISE_TEST_UNSUPPORTED] = "{name} has no white-noise test; test a fit by jf2 or fobi",
    [PP_ERROR_NOISE_TOO_SMALL] =
        "the kernel is too narrow relative to the range of the rows: raise \"noise\" or h",
    [PP_ERROR_NONFINITE_SCORE] =
        "a score is not finite; rescale the columns or leave out extreme rows",
    [PP_ERROR_NONPOSITIVE_VARIANCE] = "entry ({0}, {1}) of the covariance must be positive",
    [PP_ERROR_NOT_A_STATE] =
        "the BLOB is not a state or a model; make one with pp_state, pp_fit or pp_model",
    [PP_ERROR_NOT_FITTABLE] = "a {name} cannot be fitted on its own; take its model from pp_views",
    [PP_ERROR_NO_CLASSES] = "these rows have no classes; fit the table again with \"class\"",
    [PP_ERROR_NO_CONVERGENCE] = "at this bandwidth the estimate does not converge; use a larger h",
    [PP_ERROR_NO_PAIRS] =
        "no row has a neighbour at this bandwidth; use a larger h, or estimator \"v\"",
    [PP_ERROR_NO_ROWS_TO_COMPARE] =
        "source {0} has no rows, or none with a positive weight; give a source that has some",
    [PP_ERROR_ONE_CLASS] =
        "all {0} rows used are in one class, and lda needs two; check the class column",
    [PP_ERROR_PRIOR_LACKS_NUMERIC_CLASS] = "\"prior\" lacks the class {value}; name every class",
    [PP_ERROR_PRIOR_LACKS_TEXT_CLASS] = "\"prior\" lacks the class '{name}'; name every class",
    [PP_ERROR_Q0_OVERFLOW] =
        "among {0} columns, q0's eigenvalues at this bandwidth exceed a double; use a larger h",
    [PP_ERROR_QF_BANDWIDTH_OVERFLOW] = "at h = {value}, qf's eigenvalues exceed a double even for "
                                       "normal rows; use an h nearer 1, or the default",
    [PP_ERROR_QF_BANDWIDTH_RANGE] = "qf needs h below the square root of 2; choose a smaller h",
    [PP_ERROR_QF_EXTREME_ROW] = "row {0} (see its \"{name}\") lies so far out that qf's eigenvalue "
                                "exceeds a double; leave the row out, or use fobi or jf2",
    [PP_ERROR_QF_EXTREME_ROWS] =
        "row {0} (see its \"{name}\") and {1} more lie so far out that qf's eigenvalue exceeds a "
        "double; set \"transform\" to \"auto\", or use fobi or jf2",
    [PP_ERROR_QF_RANK_OVERFLOW] =
        "among {0} columns, qf's eigenvalues exceed a double even for normal rows; keep fewer with "
        "\"rank\" or \"columns\", or use q0 or jf2",
    [PP_ERROR_ROWS_DIFFER_FROM_FIT] = "the rows are not those of the fit; fit them again",
    [PP_ERROR_SEPARATING_COLUMN] =
        "column \"{name}\" is constant within every class, so it separates them perfectly and lda "
        "has no finite answer; leave it out with \"exclude\"",
    [PP_ERROR_SEPARATING_COMBINATION] =
        "column \"{name}\", in a combination with others, is constant within every class, so it "
        "separates them perfectly and lda has no finite answer; leave it out with \"exclude\"",
    [PP_ERROR_SINGULAR_CLUSTERS] =
        "the within-cluster covariance is singular; add columns that vary within clusters",
    [PP_ERROR_SINGULAR_COMPONENT] =
        "a component is too narrow relative to the mixture's covariance; widen it",
    [PP_ERROR_SINGULAR_DENSITY] = "the density's covariance is singular; use a larger h",
    [PP_ERROR_SINGULAR_MIXTURE] = "the mixture's covariance is singular in double precision; bring "
                                  "the means closer, or widen the components",
    [PP_ERROR_SINGULAR_ROBUST_COVARIANCE] = "the robust covariance is not positive definite; "
                                            "remove extreme values or set \"transform\": \"auto\"",
    [PP_ERROR_STATISTIC_CANCELLATION] =
        "at so wide a bandwidth the statistic is lost in rounding; use a smaller h",
    [PP_ERROR_STATISTIC_UNDERFLOW] =
        "at so narrow a bandwidth the statistic is lost in rounding; use a larger h",
    [PP_ERROR_SUMMARY_MISMATCH] =
        "this state has dropped rows, and its summary covers only the complete rows, which these "
        "options would change; give the options to the table or to pp_state instead",
    [PP_ERROR_SUM_OVERFLOW] = "the sums are too large for a double; rescale the columns",
    [PP_ERROR_TOO_FEW_COMPLETE_ROWS] =
        "too few complete rows: {0} of {1}, and {2} columns need {3}; column \"{name}\" has the "
        "most missing values ({4}), so try leaving it out with \"exclude\", or set \"missing\": "
        "\"impute\"",
    [PP_ERROR_TOO_FEW_DEGREES_OF_FREEDOM] =
        "{0} rows in {1} classes leave {2} degrees of freedom for {3} variables; use fewer "
        "variables or classes, or more rows",
    [PP_ERROR_TOO_FEW_DISTINCT_ROWS] = "too few distinct rows: {0}, and {1} columns need {2}; add "
                                       "rows, or choose fewer with \"columns\"",
    [PP_ERROR_TOO_FEW_LABELED_ROWS] = "too few rows with a class: {0}, and {1} columns need {2}; "
                                      "add rows, or choose fewer with \"columns\"",
    [PP_ERROR_TOO_FEW_NEIGHBORS] = "too few rows were kept to find neighbours; raise \"sample\"",
    [PP_ERROR_TOO_FEW_OBSERVATIONS] =
        "the {0} rows have only {1} distinct, too few to test; add rows",
    [PP_ERROR_TOO_FEW_REPLICATES] = "{0} replicates are too few for this alpha; set \"replicates\" "
                                    "to at least {value}, or raise \"alpha\"",
    [PP_ERROR_TOO_FEW_ROWS] =
        "too few rows: {0}, and {1} columns need {2}; add rows, or choose fewer with \"columns\"",
    [PP_ERROR_TOO_FEW_SAMPLED_OBSERVATIONS] =
        "the {0} rows have only {1} distinct in the sample, too few to test; raise \"sample\"",
    [PP_ERROR_TOO_FEW_SAMPLED_PAIRS] =
        "too few rows of the sample have a neighbour at this bandwidth; use a larger h or "
        "\"sample\", or estimator \"v\"",
    [PP_ERROR_TOO_FEW_SCORES] = "marginal indices need at least 3 rows, not {0}",
    [PP_ERROR_TOO_FEW_VIEW_REPLICATES] =
        "a view's p-value needs at least {0} replicates; ask for more, or leave \"replicates\" out",
    [PP_ERROR_TOO_MANY_CLUSTERS] = "{0} clusters are too many for {1} different rows; lower "
                                   "\"clusters\", or leave it out to have the number chosen",
    [PP_ERROR_TOO_MANY_MERGED_ROWS] = "the states represent more than 9e15 rows; merge fewer",
    [PP_ERROR_TOO_MANY_ROWS] = "at most 2,000,000,000 rows can be held; give \"sample\" a number",
    [PP_ERROR_TOO_MANY_VARIABLES] = "there are {0} variables, and an index can work in 1,000; keep "
                                    "a few principal components, as with \"rank\": 20",
    [PP_ERROR_UNSTORABLE_FIT] =
        "the fit cannot be stored, because a number in it is out of range; rescale the columns",
    [PP_ERROR_VARIANCE_RANGE] =
        "the variances lie outside the range of a double; rescale the columns",
    [PP_ERROR_WEIGHT_OVERFLOW] = "the weights add up to more than 9e15; divide them by a constant",
    [PP_ERROR_WEIGHT_RANGE] = "the weights lie outside the range of a double; rescale them",
    [PP_ERROR_WEIGHT_UNDERFLOW] = "the weights are too near 0; multiply them by a constant",
    [PP_ERROR_ZERO_WEIGHTS] = "every weight is 0; give some component a positive weight",

    [PP_ERROR_BLOB_CHECKSUM] = DAMAGED("a checksum does not match"),
    [PP_ERROR_BLOB_CLASSES] = DAMAGED("its classes are inconsistent"),
    [PP_ERROR_BLOB_LEVELS] = DAMAGED("its levels are inconsistent"),
    [PP_ERROR_BLOB_COUNT] = DAMAGED("a count is out of range"),
    [PP_ERROR_BLOB_INDEX] = DAMAGED("its index is unknown, or of a newer ppfisher"),
    [PP_ERROR_BLOB_NUMBER] = DAMAGED("a number is out of range"),
    [PP_ERROR_BLOB_OPTIONS] = DAMAGED("an option has no name or no value"),
    [PP_ERROR_BLOB_PARAMETERS] = DAMAGED("its parameters are invalid for its index"),
    [PP_ERROR_BLOB_ROWS] = DAMAGED("its rows do not match its fit"),
    [PP_ERROR_BLOB_SECTION_ORDER] = DAMAGED("a section is missing or out of order"),
    [PP_ERROR_BLOB_SECTION_SIZE] = DAMAGED("a section's size does not match its contents"),
    [PP_ERROR_BLOB_TRAILING_BYTES] = DAMAGED("bytes follow its end"),
    [PP_ERROR_BLOB_TRUNCATED] = DAMAGED("it is truncated"),
    [PP_ERROR_BLOB_VALUE] = DAMAGED("a name or value is malformed"),
};

void pp_append_task_message(pp_task *task, const char *format, ...) {
  size_t size = strlen(task->message);
  va_list arguments;
  va_start(arguments, format);
  sqlite3_vsnprintf((int)(PP_MESSAGE_SIZE - size), task->message + size, format, arguments);
  va_end(arguments);
}

void pp_format_error(pp_task *task, const pp_error *error) {
  task->message[0] = 0;
  for (const char *text = TEMPLATES[error->code];; text = strchr(text, '}') + 1) {
    int literal_length = (int)strcspn(text, "{");
    pp_append_task_message(task, "%.*s", literal_length, text);
    text += literal_length;
    if (!*text)
      break;
    if (text[1] == 'n')
      pp_append_task_message(task, "%.80s", error->name);
    else
      pp_append_task_message(task, "%.15g",
                             text[1] == 'v' ? error->value : (double)error->counts[text[1] - '0']);
  }
  if (error->suggested_rank)
    pp_append_task_message(task, ", or keep a few principal components with \"rank\": %d",
                           (int)error->suggested_rank);
}

typedef struct format_call {
  char *output;
  const char *format;
  va_list *arguments;
} format_call;

static void run_format_call(void *data) {
  format_call *call = data;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* checked at the call of pp_set_message */
  (void)vsnprintf(call->output, PP_MESSAGE_SIZE, call->format, *call->arguments);
#pragma GCC diagnostic pop
}

void pp_set_message(pp_task *task, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  format_call call = {task->message, format, &arguments};
  if (!pp_run_in_c_locale(run_format_call, &call))
    run_format_call(&call);
  va_end(arguments); // NOLINT(clang-analyzer-security.VAList): lost when its address escapes
}
