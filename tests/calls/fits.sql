-- One statement each, on the tables of tests/support/sql_calls.c. Those after the line that says
-- large take the paths of large tables, and those after the one that says bad must fail.
SELECT pp_version();
SELECT * FROM pp_eigen('t', 'jf2');
SELECT * FROM pp_eigen('main.t', '{"estimator": "u", "exclude": ["c"]}');
SELECT * FROM pp_vectors('t', 'qf');
SELECT * FROM pp_vectors('t', '{"index": "jf", "h": 2, "threads": 1}');
SELECT * FROM pp_eigen('t', '{"index": "af", "noise": 5, "threads": 1}');
SELECT * FROM pp_vectors('imported', 'fobi');
SELECT * FROM pp_vectors('collinear', '{"index": "pca", "scale": false}');
SELECT * FROM pp_vectors('t', '{"refine": 1}');
SELECT * FROM pp_vectors('t', '{"refine": 2}');
SELECT pp_state('{"refine": 2}', a, b, exp(5 * c)) FROM t;
SELECT * FROM pp_sums('t');
SELECT * FROM pp_columns('collinear');
SELECT * FROM pp_columns('imported');
SELECT * FROM pp_dimension('t', '{"index": "lda", "class": "kind"}');
SELECT id, scores, predicted, predicted_cv FROM pp_project('t', '{"index": "lda", "class": "kind"}');
SELECT predicted_cv FROM pp_project((SELECT pp_state('{"index": "lda", "missing": "impute"}', column1, column2, column3) FROM (VALUES (0, 1, 2), (0, 2, NULL), (0, 4, 1), (1, 5, 7), (1, 7, 4), (1, 9, 8))));
SELECT p1 FROM pp_project('imported', '{"key": "a"}') WHERE id IN ('3', 6);
SELECT (SELECT p1 FROM pp_project('t') WHERE id = name) FROM t LIMIT 3;
SELECT p.* FROM fits, pp_project('t', model) p;
SELECT * FROM pp_eigen('scores', 'pca');
SELECT p_value FROM pp_test('t', '{"replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT p_value FROM pp_test('t', '{"index": "fobi", "replicates": 3, "alpha": 0.99, "threads": 1}') WHERE k IN (1, 2);
SELECT p_value, p_trace FROM pp_normality('t', '{"replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT * FROM pp_marginals('t', 'pca');
SELECT * FROM pp_bandwidth('t', '{"columns": ["a"], "replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT pp_fit('t'), pp_model('t', '{"index": "lda", "class": "kind"}');
SELECT pp_state('{"columns": ["name", "a", "b"], "key": "name"}', name, a, b) FROM t GROUP BY kind;
SELECT pp_state('lda', kind, json_array(a, b)) FROM t;
SELECT pp_state('pca', a, b) FROM t WHERE a < 2;
SELECT pp_merge(state) FROM fits, (VALUES (1), (2));
SELECT pp_mixture(0.5, json_array(column1, 0), '[[1.5, 0], [0, 2]]') FROM (VALUES (1), (4));
SELECT p.* FROM fits, pp_project(state, '{"index": "fobi", "key": "c"}') p;
SELECT pp_model(state) FROM fits;
SELECT pp_score(model, 1, a, b, c), pp_distance(model, json_array(a, b, c)), pp_classify(model, a, b, c) FROM fits, t LIMIT 3;
SELECT pp_score(pp_model('t', 'pca'), 1, a, b, c) FROM t LIMIT 3;
SELECT pp_plot('t', '{"color": "kind", "label": "name"}');
SELECT pp_plot('t', '{"color": ["kind", "a"], "label": "name", "format": "svg"}');
SELECT pp_plot(state, '{"kind": "histogram", "color": "kind"}') FROM fits;
SELECT pp_plot('t', '{"kind": "pairs", "format": "svg"}');
SELECT pp_plot('t', '{"kind": "scree", "replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT pp_plot(model, '{"kind": "loadings"}') FROM fits;

-- large
SELECT * FROM pp_eigen('large', '{"h": 1, "threads": 2}');
SELECT * FROM pp_eigen('medium', '{"refine": 1, "threads": 2}');
SELECT * FROM pp_test('medium', '{"index": "fobi", "replicates": 3, "alpha": 0.99, "threads": 1}') WHERE k = 1;
SELECT p_value FROM pp_normality('medium');
SELECT pp_plot('medium', '{"index": "pca", "format": "svg"}');

-- bad
SELECT * FROM pp_eigen('no.such');
SELECT * FROM pp_eigen('t', '{"h": ');
SELECT * FROM pp_eigen('t', '{"columns": ["d"]}');
SELECT * FROM pp_eigen('priced');
SELECT * FROM pp_eigen(x'00');
SELECT * FROM pp_test('t', '{"alpha": 0.001, "replicates": 9}');
SELECT pp_mixture(-0.5, '[0.5]', '[[1.5]]');
SELECT pp_state('jf2', a, iif(a > 4, name, b)) FROM t;
SELECT pp_score(state, 1, 1, 2, 3) FROM fits;
