/* What the name of a column says about its values. */
#ifndef PP_INPUT_COLUMN_NAMES_H
#define PP_INPUT_COLUMN_NAMES_H

#include "ext/input/header.h"
#include "ext/text/date_parser.h"

/* Matches names such as 'id', 'customer_id', 'OrderNo', 'zip' and 'phone'. */
bool pp_is_identifier_name(const char *name);

/* Matches the names that the shell and pandas give to a first column without a header. */
bool pp_is_exported_index(const pp_header *header, const pp_input_column *column);

/* R's read.csv names that column X, which is also a coordinate. */
bool pp_is_r_index(const pp_header *header, const pp_input_column *column);

typedef enum pp_temporal_name : uint8_t {
  PP_NOT_TEMPORAL,
  PP_YEAR_NAME,
  PP_TIME_NAME, /* also the name of elapsed times */
  PP_DATE_NAME,
} pp_temporal_name;

pp_temporal_name pp_classify_temporal_name(const char *name);

#endif
