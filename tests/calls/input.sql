SELECT * FROM pp_columns('t', '{"columns": ["[ab]", "name"], "weight": "c", "transform": "auto"}');
SELECT * FROM pp_eigen('imported', '{"index": "pca", "exclude": "n*", "sample": 100}');
SELECT pp_state('{"index": "pca", "weight": "x1"}', c, '$' || a, b || ' kg') FROM t;
SELECT pp_state('{"vector": "v", "exclude": "x3"}', json_array(a, b, c)) FROM t;
SELECT * FROM pp_columns('t', '{"vector": "name"}');
WITH shards AS MATERIALIZED
  (SELECT pp_state('pca', replace(a, '.', ','), b || ' kg') AS s FROM t GROUP BY kind)
SELECT pp_distance(pp_model(pp_merge(s), '{"columns": ["x2", "x1"]}'), '1.500 kg', '2,5')
FROM shards;
SELECT pp_state('pca', iif(rowid < 5, rowid || 'K', a), rowid || 'K') FROM t;
SELECT pp_fit('t', '{"index": "pca", "exclude": "name"}');

-- large
SELECT sum(p1) FROM pp_project('medium', '{"index": "pca", "sample": 500}');
SELECT pp_plot('medium', '{"index": "pca", "sample": 500, "color": "x2"}');

-- bad
SELECT * FROM pp_eigen('t', '{"columns": ["a", "kind"], "types": {"kind": "numeric"}}');
SELECT pp_state('pca', a, '1,50' || c) FROM t;
