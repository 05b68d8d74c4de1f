/* Serialization: fixtures in formats 1 and 2, and BLOBs that are truncated, corrupted, or invalid
 * with valid checksums. */
#include "tests/support/sections.h"
#include "tests/support/sql.h"

#include <stdio.h>

#define LDA "'{\"index\": \"lda\", \"class\": \"species\", \"key\": \"number\"}'"

static const char SUBSET_TABLE_SQL[] =
    "CREATE TABLE few AS SELECT rowid AS number, * FROM iris_fisher "
    "WHERE rowid % 6 = 0;"
    "UPDATE few SET sepal_width = NULL WHERE number = 12";

typedef struct blob {
  size_t size;
  unsigned char bytes[16384];
} blob;

/* Reads a fixture. `name` has the prefix "2/" or "3/" for that format, and no prefix for format 1.
 */
static blob read_fixture(const char *name) {
  blob contents;
  FILE *file =
      fopen(format_text("tests/fixtures/format%s%s", name[1] == '/' ? "" : "1/", name), "rb");
  assert_non_null(file);
  contents.size = fread(contents.bytes, 1, sizeof contents.bytes, file);
  assert_true(feof(file));
  assert_int_equal(fclose(file), 0);
  return contents;
}

static const char *format_blob_literal(blob value) {
  char hex[2 * sizeof value.bytes + 1] = "";
  for (size_t i = 0; i < value.size; i++)
    snprintf(hex + 2 * i, 3, "%02x", value.bytes[i]);
  return format_text("x'%s'", hex);
}

static const char *read_fixture_literal(const char *name) {
  return format_blob_literal(read_fixture(name));
}

SQL_TEST(format_1_models_reproduce_published_results) {
  assert_numbers(db, NUMBERS(1.3433, 392, 0.5825, 392), 5e-5,
                 "SELECT eigenvalue, n FROM pp_eigen(%s) LIMIT 2",
                 read_fixture_literal("cars.model"));
  assert_queries_equal(
      db, 1e-9,
      format_text("SELECT * FROM pp_project('cars', %s)", read_fixture_literal("cars.model")),
      "SELECT * FROM pp_project('cars')");
  assert_queries_equal(db, 1e-12,
                       format_text("SELECT * FROM pp_sums(%s)", read_fixture_literal("cars.model")),
                       "SELECT * FROM pp_sums('cars')");
  assert_numbers(db, NUMBERS(32.1919292, 0.02343863), 1e-7,
                 "SELECT eigenvalue, wilks FROM pp_dimension(%s) LIMIT 1",
                 read_fixture_literal("iris_lda.model"));
  assert_rows(db, "setosa", "SELECT pp_classify(%s, 5, 3.4, 1.5, 0.2)",
              read_fixture_literal("iris_lda.model"));
  assert_numbers(db, NUMBERS(2.230517606, 0.25), 1e-9, "SELECT eigenvalue FROM pp_eigen(%s)",
                 read_fixture_literal("mixture.model"));
  assert_rows(db, "NULL", "SELECT pp_distance(%s, 1, 2)", read_fixture_literal("unfit.model"));
}

SQL_TEST(format_1_states_preserve_rows_and_options) {
  execute_sql(db, "%s", SUBSET_TABLE_SQL);
  assert_queries_equal(
      db, 1e-9, format_text("SELECT * FROM pp_project(%s)", read_fixture_literal("jf2.state")),
      "SELECT * FROM pp_project('few', '{\"key\": \"number\", \"h\": 0.75}')");
  assert_queries_equal(db, 1e-9,
                       format_text("SELECT * FROM pp_vectors(%s, '{\"estimator\": \"u\"}')",
                                   read_fixture_literal("jf2.state")),
                       "SELECT * FROM pp_vectors('few', "
                       "'{\"key\": \"number\", \"h\": 0.75, \"estimator\": \"u\"}')");
  assert_queries_equal(
      db, 1e-9,
      format_text("SELECT *, predicted_cv FROM pp_project(%s)", read_fixture_literal("lda.state")),
      "SELECT *, predicted_cv FROM pp_project('few', " LDA ")");
  assert_rows(db, "-7\n2.5\n'é'\nX'00FF'\nNULL", "SELECT quote(id) FROM pp_project(%s)",
              read_fixture_literal("keys.state"));
  assert_numbers(db, NUMBERS(1.5, 2.5), 0, "SELECT mean FROM pp_columns(%s)",
                 read_fixture_literal("unfit.state"));
}

SQL_TEST(format_2_preserves_preprocessing_weights_and_summaries) {
  execute_sql(db, "%s; ALTER TABLE few ADD times; UPDATE few SET times = 1 + number %% 4",
              SUBSET_TABLE_SQL);
  assert_queries_equal(
      db, 1e-9,
      format_text("SELECT *, probability FROM pp_project(%s)",
                  read_fixture_literal("2/weighted.state")),
      "SELECT *, probability FROM pp_project('few', '{\"key\": \"number\", \"weight\": \"times\","
      " \"class\": \"species\", \"prior\": {\"setosa\": 2, \"versicolor\": 1, \"virginica\": "
      "1}}')");
  execute_sql(db, "CREATE VIEW pairs AS SELECT a.sepal_length + b.petal_length, a.sepal_width"
                  " FROM iris_fisher a, iris_fisher b");
  assert_queries_equal(db, 1e-9,
                       format_text("SELECT n, eigenvalue FROM pp_eigen((SELECT pp_merge(%s)))",
                                   read_fixture_literal("2/bounded.state")),
                       "SELECT n, eigenvalue FROM pp_eigen('pairs', 'pca')");

  /* The first variable is winsorized, the second is log-transformed, and missing values are
   * imputed. */
  const char *prepared = read_fixture_literal("2/prepared.model");
  assert_rows(db, "1|1|1",
              "SELECT abs(pp_score(m, 1, 1e3, 1e5, 4, 1) - pp_score(m, 1, 1e9, 1e5, 4, 1)) < 1e-9,"
              " abs(pp_score(m, 1, 6, 1e4, 4, 1) + pp_score(m, 1, 6, 1e6, 4, 1) - 2 * pp_score(m, "
              "1, 6, 1e5, 4, 1)) < 1e-9,"
              " pp_score(m, 1, 6, NULL, 4, NULL) NOTNULL FROM (SELECT %s m)",
              prepared);
  assert_rows(db, "1",
              "SELECT pp_score(m, 1, '2.400 €', '2%%') = pp_score(m, 1, '2400,0 €', '2,0%%') FROM "
              "(SELECT %s m)",
              read_fixture_literal("2/sheet.model"));
}

SQL_TEST(format_2_preserves_clusters_outliers_and_views) {
  assert_rows(
      db, "1|50",
      "SELECT count(DISTINCT cluster), count(*) FROM pp_clusters('iris_fisher', %s) WHERE id <= 50",
      read_fixture_literal("2/clusters.model"));
  execute_sql(db, "CREATE VIEW odd AS SELECT 5 sepal_length, 3.4 sepal_width, 15 petal_length, 0.2 "
                  "petal_width");
  assert_rows(db, "1|petal_length", "SELECT is_outlier, variable FROM pp_outliers('odd', %s)",
              read_fixture_literal("2/robust.model"));
  assert_numbers(db, NUMBERS(0, 0), 1e-9,
                 "SELECT avg(p1), avg(p2) FROM pp_project('iris_fisher', %s)",
                 read_fixture_literal("2/view.model"));
}

/* The expected values were computed by release 0.2.0. The third row is imputed, and the fourth is
 * an outlier. */
SQL_TEST(format_2_models_reproduce_release_0_2_0) {
  execute_sql(db,
              "CREATE VIEW t(sepal_length, sepal_width, petal_length, petal_width) AS VALUES"
              " (5, 3.4, 1.5, 0.2), (6.1, 2.8, 4.9, 1.7), (6.5, NULL, 5.5, 2), (5, 3.4, 15, 0.2)");
  const struct {
    const char *fixture_name, *query;
    number_list expected;
  } cases[] = {
      {"2/robust.model", "distance FROM pp_outliers",
       NUMBERS(1.70490915762, 0.852495702079, 1.44954518836, 50.7722013225)},
      {"2/robust.model", "p1 FROM pp_project",
       NUMBERS(-1.31696280639, 0.561709486058, 0.964590484017, 1.35662084259)},
      {"2/clusters.model", "cluster FROM pp_clusters", NUMBERS(2, 1, 3, 1)},
      {"2/clusters.model", "probability FROM pp_clusters",
       NUMBERS(1, 0.865880383661, 0.979184239451, 0.981311366738)},
      {"2/clusters.model", "p2 FROM pp_project",
       NUMBERS(-0.0516341015832, 0.424823519983, -0.181719878662, 19.5122016419)},
      {"2/view.model", "p1 FROM pp_project",
       NUMBERS(-1.31245435689, 0.63920841649, 1.01179929822, 1.32214504403)},
      {"2/prepared.model", "p1 FROM pp_project",
       NUMBERS(-0.182673827911, 1.47607737779, 0.986075078533, 2.82714580363)},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
    assert_numbers(db, cases[i].expected, 1e-9, "SELECT %s('t', %s) ORDER BY id", cases[i].query,
                   read_fixture_literal(cases[i].fixture_name));
}

/* The regression of release 0.2.0 gave 1.367 for the incorrect value. A clean table may have 1% of
 * its rows flagged. */
SQL_TEST(format_2_robust_model_migrates_to_a_cell_model) {
  execute_sql(db,
              "CREATE TABLE kept AS SELECT %s model;"
              "CREATE VIEW t(sepal_length, sepal_width, petal_length, petal_width) AS VALUES"
              " (5, 3.4, 1.5, 0.2), (6.5, NULL, 5.5, 2), (5, 3.4, 15, 0.2), (5, 3.4, 1.5, 2.3)",
              read_fixture_literal("2/robust.model"));
  assert_rows(db, "0|0\n0|0\n1|1\n1|1",
              "SELECT is_outlier, score > 2 FROM kept, pp_outliers('t', model)");
  assert_rows(db, "0\n0\n1\n1",
              "SELECT pp_classify(model, sepal_length, sepal_width, petal_length, petal_width) "
              "FROM kept, t");
  assert_numbers(db, NUMBERS(1.367), 0.15,
                 "SELECT expected FROM kept, pp_outliers('t', model) WHERE value = 15");
  assert_compare(
      query_number(db, "SELECT avg(is_outlier) FROM kept, pp_outliers('iris_fisher', model)"), <=,
      0.01);
}

/* The eigenvalues of lda are those of test_categorical.c, from MASS::lda. */
SQL_TEST(format_3_preserves_levels_and_scales) {
  const char *model = read_fixture_literal("3/mixed.model"),
             *state = read_fixture_literal("3/mixed.state");
  assert_numbers(db, NUMBERS(0.846524436074, 0.108694598188), 1e-11,
                 "SELECT eigenvalue FROM pp_eigen(%s)", model);
  assert_numbers(db, NUMBERS(1.00865791893), 1e-10,
                 "SELECT abs(pp_score(%s, 1, 18, 3504, 'h-type', 'early'))", model);
  assert_rows(db, "mpg|NULL\norigin|Europe\norigin|Japan\norigin|USA",
              "SELECT variable, level FROM pp_vectors(%s, '{\"index\": \"fobi\"}') WHERE k = 1",
              state);
  assert_queries_equal(
      db, 1e-10, "SELECT share FROM pp_eigen('iris', '{\"index\": \"pca\", \"scale\": false}')",
      format_text("SELECT share FROM pp_eigen(%s)", read_fixture_literal("3/vector.model")));
}

static const char *const FIXTURES[] = {
    "jf2.state",    "lda.state",        "keys.state",       "unfit.state",   "iris_lda.model",
    "unfit.model",  "2/weighted.state", "2/prepared.model", "2/sheet.model", "2/clusters.model",
    "2/view.model", "3/mixed.state",    "3/mixed.model",    "3/vector.model"};

SQL_TEST(serialization_round_trip_is_byte_identical) {
  for (size_t i = 0; i < ARRAY_LENGTH(FIXTURES); i++) {
    const char *bytes = read_fixture_literal(FIXTURES[i]);
    assert_rows(db, "1", "SELECT %s(%s) = %s", strstr(FIXTURES[i], "state") ? "pp_fit" : "pp_model",
                bytes, bytes);
  }
  assert_rows(db, "1", "SELECT pp_model(m) = m FROM (SELECT %s m)",
              read_fixture_literal("2/robust.model"));
}

TEST(checksums_match_zlib_crc32) {
  assert_int_equal(compute_reference_crc32((const unsigned char *)"123456789", 9), 0xcbf43926U);
  blob written = read_fixture("lda.state"), repaired = written;
  update_section_checksums(repaired.bytes, repaired.size);
  assert_memory_equal(written.bytes, repaired.bytes, written.size);
}

static void assert_blob_rejected(sqlite3_stmt *query, const blob *value, size_t size) {
  sqlite3_bind_blob64(query, 1, value->bytes, size, SQLITE_STATIC);
  assert_int_equal(sqlite3_step(query), SQLITE_ERROR);
  sqlite3_reset(query);
}

SQL_TEST(truncated_and_corrupted_blobs_are_rejected) {
  static const unsigned char BIT_MASKS[] = {0x01,
                                            0x20}; /* 0x20 changes the case of a tag character */
  sqlite3_stmt *without_rows = prepare_statement(db, "SELECT * FROM pp_eigen(?)");
  sqlite3_stmt *with_rows = prepare_statement(db, "SELECT * FROM pp_columns(?)");
  for (size_t i = 0; i < ARRAY_LENGTH(FIXTURES); i++) {
    blob value = read_fixture(FIXTURES[i]);
    assert_blob_rejected(without_rows, &value, value.size + 1);
    for (size_t offset = 0; offset < value.size; offset++) {
      assert_blob_rejected(without_rows, &value, offset);
      for (size_t k = 0; k < ARRAY_LENGTH(BIT_MASKS); k++) {
        value.bytes[offset] ^= BIT_MASKS[k];
        assert_blob_rejected(with_rows, &value, value.size);
        value.bytes[offset] ^= BIT_MASKS[k];
      }
    }
  }
  sqlite3_finalize(without_rows);
  sqlite3_finalize(with_rows);
}

SQL_TEST(corrupted_model_does_not_hit_cache) {
  blob altered = read_fixture("mixture.model");
  altered.bytes[altered.size - 1] ^= 1;
  assert_error(db, "checksum", "SELECT pp_distance(column1, 1, 2) FROM (VALUES (%s), (%s), (%s))",
               read_fixture_literal("mixture.model"), read_fixture_literal("unfit.model"),
               format_blob_literal(altered));
}

SQL_TEST(unrecognized_and_newer_blobs_give_specific_errors) {
  assert_error(db, "not a state or a model", "SELECT * FROM pp_eigen(x'')");
  assert_error(db, "not a state or a model", "SELECT pp_merge(zeroblob(100))");
  assert_error(db, "not a state or a model", "SELECT pp_score(CAST('[1]' AS BLOB), 1, 1)");
  assert_error(db, "truncated", "SELECT pp_model(substr(pp_fit('cars'), 1, 9000))");
  blob newer = read_fixture("cars.model");
  newer.bytes[FORMAT_OFFSET] = 4;
  assert_error(db, "format 4...newer...upgrade", "SELECT * FROM pp_eigen(%s)",
               format_blob_literal(newer));
}

static size_t find_section_start(const blob *value, const char *tag) {
  size_t start = FIRST_SECTION_OFFSET;
  while (memcmp(value->bytes + start + TAG_OFFSET, tag, 4) != 0) {
    start = find_section_end(value->bytes, value->size, start);
    assert_in_range(start, FIRST_SECTION_OFFSET, value->size - 1);
  }
  return start;
}

static const char *format_checksummed_literal(blob value) {
  update_section_checksums(value.bytes, value.size);
  return format_blob_literal(value);
}

/* Inserts a three-byte section named `tag` before the ROWS section. */
static const char *insert_section(const char *tag) {
  blob value = read_fixture("jf2.state");
  unsigned char section[CONTENTS_OFFSET + 3] = {[LENGTH_OFFSET] = 3};
  size_t start = find_section_start(&value, "ROWS");
  memcpy(section + TAG_OFFSET, tag, 4);
  memmove(value.bytes + start + sizeof section, value.bytes + start, value.size - start);
  memcpy(value.bytes + start, section, sizeof section);
  value.size += sizeof section;
  return format_checksummed_literal(value);
}

static const char *disable_section(const char *name, const char *tag) {
  blob value = read_fixture(name);
  value.bytes[find_section_start(&value, tag) + TAG_OFFSET] = 'x';
  return format_checksummed_literal(value);
}

SQL_TEST(only_optional_sections_may_be_unknown_or_absent) {
  assert_rows(db, "1", "SELECT pp_fit(%s) = %s", insert_section("note"),
              read_fixture_literal("jf2.state"));
  assert_error(db, "newer format", "SELECT pp_model(%s)", insert_section("NOTE"));
  assert_error(db, "out of order", "SELECT pp_model(%s)", insert_section("VARS"));
  static const char *const REQUIRED_TAGS[] = {"OPTS", "VARS", "MEAN", "DIRS", "CLAS"};
  for (size_t i = 0; i < ARRAY_LENGTH(REQUIRED_TAGS); i++)
    assert_error(db, "damaged", "SELECT pp_model(%s)",
                 disable_section("lda.state", REQUIRED_TAGS[i]));
  assert_error(db, "parameters", "SELECT pp_model(%s)", disable_section("2/robust.model", "PARS"));
  assert_error(db, "missing", "SELECT pp_model(%s)", disable_section("unfit.model", "NONE"));
}

typedef struct corruption {
  const char *fixture_name, *tag;
  size_t offset; /* relative to the section's contents, as specified in the manual */
  const void *bytes;
  size_t size;
  const char *error_pattern;
} corruption;

#define U32(value) &(uint32_t){value}, 4
#define F64(value) &(double){value}, 8
#define TEXT(value) value, sizeof(value) - 1

SQL_TEST(invalid_contents_with_valid_checksums_are_rejected) {
  const corruption CORRUPTIONS[] = {
      {"jf2.state", "OPTS", 0, U32(INT32_MAX), "damaged"},
      {"jf2.state", "OPTS", 4, TEXT("\x09"), "is malformed"},
      {"jf2.state", "OPTS", 5, U32(1 << 30), "size does not match"},
      {"jf2.state", "OPTS", 9, TEXT("KEY"), "option has no name"},
      {"jf2.state", "OPTS", 9, TEXT("kez"), "no option is called 'kez'"},
      {"unfit.state", "OPTS", 23, TEXT("jf9"), "index is unknown"},
      {"unfit.state", "OPTS", 23, TEXT("lda"), "classes are inconsistent"},
      {"keys.state", "OPTS", 31, TEXT("lda"), "classes are inconsistent"},
      {"jf2.state", "VARS", 0, U32(4), "count is out of range"},
      {"jf2.state", "VARS", 0, U32(0), "count is out of range"},
      {"jf2.state", "VARS", 0, U32(2000000), "rows do not match"},
      {"jf2.state", "VARS", 4, U32(0), "count is out of range"},
      {"jf2.state", "VARS", 4, U32(1001), "count is out of range"},
      {"jf2.state", "VARS", 4, U32(3), "size does not match"},
      {"jf2.state", "VARS", 12, TEXT("\0"), "is malformed"},
      {"jf2.state", "MEAN", 0, F64(NAN), "number is out of range"},
      {"jf2.state", "MEAN", 16, F64(-1), "number is out of range"},
      {"jf2.state", "MEAN", 16, F64(1e-320), "number is out of range"},
      {"jf2.state", "MEAN", 16, F64(0), "count is out of range"},
      {"jf2.state", "DIRS", 4, U32(5), "count is out of range"},
      {"jf2.state", "DIRS", 8, F64(0), "number is out of range"},
      {"jf2.state", "DIRS", 16, F64(INFINITY), "number is out of range"},
      {"jf2.state", "ROWS", 0, U32(2000000000), "classes are inconsistent"},
      {"unfit.state", "ROWS", 0, U32(2000000000), "size does not match"},
      {"unfit.state", "ROWS", 12, F64(-INFINITY), "number is out of range"},
      {"keys.state", "ROWS", 18, F64(NAN), "is malformed"},
      {"2/robust.model", "PARS", 0, U32(6), "parameters"},
      {"2/robust.model", "PARS", 0, U32(7 | 1 << 16), "parameters"},
      {"lda.state", "CLAS", 0, U32(1), "classes are inconsistent"},
      {"lda.state", "CLAS", 9, TEXT("z"), "classes are inconsistent"},
      {"lda.state", "CLAS", 44, F64(0), "classes are inconsistent"},
      {"lda.state", "CLAS", 44, F64(99), "classes are inconsistent"},
  };
  for (const corruption *patch = CORRUPTIONS; patch < CORRUPTIONS + ARRAY_LENGTH(CORRUPTIONS);
       patch++) {
    blob value = read_fixture(patch->fixture_name);
    memcpy(value.bytes + find_section_start(&value, patch->tag) + CONTENTS_OFFSET + patch->offset,
           patch->bytes, patch->size);
    assert_error(db, patch->error_pattern, "SELECT pp_fit(%s)", format_checksummed_literal(value));
  }
}

SQL_TEST(multi_chunk_state_round_trips) {
  generate_table(db, "t", 70000, 2, "nullif(i * j % 1013, 7)");
  assert_queries_equal(db, 0, "SELECT * FROM pp_project(pp_fit('t', 'pca'))",
                       "SELECT * FROM pp_project('t', 'pca')");
}
