/* pp_marginals. The indices themselves are tested in tests/core. */
#include "tests/support/sql.h"

SQL_TEST(marginal_cumulants_match_scores) {
  assert_queries_equal(db, 1e-9, "SELECT skewness, kurtosis FROM pp_marginals('cars') WHERE k = 2",
                       "SELECT avg(pow(p2, 3)) / pow(avg(p2 * p2), 1.5), "
                       "avg(pow(p2, 4)) / pow(avg(p2 * p2), 2) - 3 FROM pp_project('cars')");
}

SQL_TEST(marginal_indices_rank_clustered_direction_first) {
  generate_table(db, "t", 500, 3, "normal() + 8 * (j = 1) * (i % 2)");
  assert_rows(db, "2",
              "SELECT count(*) FROM pp_marginals('t') a, pp_marginals('t') b WHERE a.k = 1 "
              "AND a.kurtosis < b.kurtosis AND a.fisher > b.fisher AND a.entropy > b.entropy "
              "AND a.legendre > b.legendre AND a.friedman_tukey > b.friedman_tukey");
}

SQL_TEST(lda_marginals_have_one_row_per_eigenvalue) {
  assert_rows(db, "1\n2",
              "SELECT k FROM pp_marginals('iris', '{\"index\": \"lda\", \"class\": \"species\"}')");
}

SQL_TEST(marginals_reject_model_source) {
  assert_error(db, "needs rows", "SELECT * FROM pp_marginals(pp_model('iris'))");
}
