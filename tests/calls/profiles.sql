SELECT rule, rule_precision, rule_recall, median FROM pp_profiles('t', '{"class": "kind"}');
SELECT rule FROM pp_profiles('imported', '{"clusters": 2, "threads": 1}') LIMIT 1;
SELECT rule, level, median FROM pp_profiles('dated', '{"class": "kind"}');
SELECT rule FROM pp_profiles('dated', '{"class": "kind", "exclude": "day"}') LIMIT 1;
SELECT stability FROM pp_profiles('crossed', '{"clusters": 2, "threads": 1}') LIMIT 1;

-- large
SELECT rule FROM pp_profiles('medium', '{"clusters": 2, "sample": 100, "threads": 1}') LIMIT 1;

-- bad
SELECT rule FROM pp_profiles('t', '{"class": "knd"}');
