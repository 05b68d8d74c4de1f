-- Standard errors, what papers report of lda, and stated mixtures.
SELECT sampling_error, rows_left_out FROM pp_eigen('t', '{"columns": ["a", "b"], "threads": 1}');
SELECT sampling_error, within_correlation FROM fits, pp_vectors(state, '{"threads": 1}');
SELECT eigenvalue_low, p_unequal, p_equal_covariance FROM pp_dimension('t', '{"class": "kind", "alpha": 0.9}');
SELECT probability, probabilities FROM pp_project('t', '{"class": "kind", "prior": {"x": 0.3, "y": 0.7}}');
SELECT pp_mixture(1, json_array(column1, 0), '[[1, 0], [0, 2]]', 'qf') FROM (VALUES (1), (4));
SELECT p1 FROM t LEFT JOIN pp_project('t', 'pca') ON row_position = t.rowid;

-- large
SELECT sum(p1) FROM (VALUES (1), (2)) CROSS JOIN pp_project('medium', '{"index": "pca", "sample": 1000}');

-- bad
SELECT pp_mixture(column1, 0, column2, 'qf') FROM (VALUES (9, 1), (1, 9));
