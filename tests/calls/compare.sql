SELECT * FROM pp_compare('t', '{"class": "kind"}');
SELECT * FROM pp_compare('t', 'imported', '{"replicates": 2, "threads": 1}');
SELECT *, model FROM pp_compare('crossed', '{"class": "kind", "replicates": 2, "threads": 1}');
SELECT * FROM pp_compare((SELECT state FROM shard), 'crossed', '{"replicates": 1, "threads": 1}');
SELECT * FROM pp_compare('t', 'crossed', '{"replicates": 1, "threads": 1}');
-- large
SELECT *, model FROM pp_compare('large', 'medium', '{"replicates": 5, "threads": 2}');
-- bad
SELECT * FROM pp_compare('t');
SELECT * FROM pp_compare('t', pp_model('t'));
SELECT * FROM pp_compare('crossed', '{"class": "kind", "columns": ["x"], "weight": "z"}');
