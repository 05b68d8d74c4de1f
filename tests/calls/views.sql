SELECT * FROM pp_vectors('t', 'local');
SELECT *, model FROM pp_views('t', '{"replicates": 3, "threads": 1}');
SELECT description FROM pp_views('t', '{"columns": ["a"]}');
SELECT description FROM pp_views('dated', '{"replicates": 3, "threads": 1}');
SELECT kind FROM pp_views((SELECT pp_state('{"index": "pca", "vector": "v"}', json_array(a, b, c)) FROM t),
  '{"replicates": 3, "threads": 1}');
SELECT kind FROM pp_views((SELECT pp_state('pca', a + 90 * (kind = 'y'), b, c) FROM t),
  '{"replicates": 3, "threads": 1}');
-- large
SELECT * FROM pp_eigen('medium', '{"index": "local", "threads": 2}');
SELECT * FROM pp_views('medium', '{"replicates": 3, "threads": 2}');
SELECT * FROM pp_views((SELECT pp_state('pca', x1, x2, x1 * x2) FROM (SELECT * FROM large LIMIT 45)),
  '{"replicates": 3}');
-- bad
SELECT * FROM pp_views(pp_model('t'));
SELECT * FROM pp_eigen('t', 'view');
