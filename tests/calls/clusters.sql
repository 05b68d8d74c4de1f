SELECT * FROM pp_clusters('t', '{"threads": 1}');
SELECT * FROM pp_profiles('t', '{"clusters": 2, "threads": 1}');
SELECT * FROM pp_profiles('t', '{"class": "kind"}');
SELECT * FROM pp_clusters('collinear', pp_model('collinear', '{"index": "clusters", "clusters": 1}'));
SELECT * FROM pp_profiles('crossed', '{"class": "kind", "sample": 100}');
-- large
SELECT max(cluster) FROM pp_clusters('medium', '{"clusters": 2, "threads": 2}');
-- bad
SELECT * FROM pp_clusters('t', pp_model('t'));
SELECT * FROM pp_clusters('t', '{"clusters": 100}');
