SELECT * FROM pp_project('t', '{"missing": "impute", "transform": "auto", "rank": 2}');
SELECT pp_distance(pp_model('t', '{"index": "pca", "missing": "impute"}'), 1, NULL, 3);
SELECT * FROM pp_vectors('t', '{"index": "fobi", "weight": "a", "missing": "impute"}');
SELECT distance FROM pp_project('collinear', 'pca');
SELECT * FROM pp_eigen('t', '{"class": "kind", "prior": {"x": 0.25, "y": 0.75}}');
SELECT pp_model(pp_state('pca', a, b, c, a * b, a * c, b * c)) FROM t WHERE kind = 'x';
SELECT pp_fit('crossed', '{"class": "kind", "sample": 100}');
SELECT pp_model(pp_merge(state)) FROM shard, (VALUES (1), (2));
SELECT * FROM pp_vectors('t', '{"index": "pca", "categorical": true, "types": {"a": "numeric"}}');
SELECT pp_distance(pp_model('t', '{"index": "pca", "columns": ["kind", "a"]}'), '{"a": 1, "kind": true}');
SELECT pp_merge(pp_fit(column1, 'pca')) FROM (VALUES ('t'), ('imported'));
SELECT pp_merge(pp_fit('crossed', '{"index": "pca", "categorical": true, "sample": 100}')) FROM (VALUES (1), (2));

-- large
SELECT * FROM pp_eigen('large', '{"index": "fobi", "sample": 2000, "threads": 2}');
SELECT * FROM pp_eigen('medium', '{"index": "pca", "transform": "auto", "missing": "impute"}');

-- bad
SELECT pp_distance(pp_model('t', '{"index": "pca", "columns": ["kind", "a"]}'), '{"a": 1}');
