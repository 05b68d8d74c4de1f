SELECT * FROM pp_columns('typed', 'robust');
SELECT * FROM pp_columns('child');
SELECT id FROM pp_project('typed', '{"index": "pca", "categorical": true, "exclude": "mass"}');
SELECT p1 FROM pp_project('typed', pp_model('typed', '{"index": "pca", "columns": ["day", "kind"]}'));
SELECT pp_state('{"index": "pca", "categorical": true}', a, kind, day) FROM typed;
SELECT * FROM pp_columns(pp_fit('t', 'pca'), '{"categorical": true, "exclude": "b"}');

-- large
SELECT count(*) FROM pp_columns('medium', '{"index": "pca", "sample": 500, "types": {"x2": "categorical"}}');

-- bad
SELECT * FROM pp_eigen('typed', '{"columns": ["a", "due"]}');
