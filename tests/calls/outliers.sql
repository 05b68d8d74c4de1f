SELECT * FROM pp_outliers('t');
SELECT * FROM pp_outliers('collinear', pp_model('collinear', 'robust'));
SELECT pp_distance(pp_model('t', '{"index": "robust", "rank": 2}'), 1, 2, 3);
SELECT pp_classify(pp_model('t', 'robust'), 1, NULL, 3);
SELECT * FROM pp_outliers('crossed', '{"categorical": true}');
SELECT * FROM pp_outliers((SELECT pp_state('{"index": "robust", "vector": "v"}', json_array(a, b, c)) FROM t));
SELECT * FROM pp_outliers((SELECT pp_state('robust', x, y, x + y) FROM crossed));
-- large
SELECT sum(is_outlier) FROM pp_outliers('medium', '{"threads": 2}');
-- bad
SELECT * FROM pp_outliers('t', pp_model('t'));
