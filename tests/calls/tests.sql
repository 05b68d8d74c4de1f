-- Tests on rows that are rounded, tied, weighted and sampled.
SELECT distance_se, bowman_foster, p_bowman_foster FROM pp_normality('t', '{"replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT p_value FROM pp_normality((SELECT pp_state('jf2', a % 3, b % 3, a % 3 + b % 3) FROM t), '{"h": 0.1, "replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT is_noise, n FROM pp_test((SELECT pp_state('{"missing": "impute"}', a % 3, nullif(b % 3, 0)) FROM t), '{"replicates": 3, "alpha": 0.99, "threads": 1}') LIMIT 1;
-- large
SELECT p_value FROM pp_test((SELECT pp_state('{"sample": 100}', x1, x2) FROM medium), '{"replicates": 3, "alpha": 0.99, "threads": 1}') LIMIT 1;
SELECT z FROM pp_bandwidth((SELECT pp_state('{"threads": 1}', round(x2)) FROM (SELECT x2 FROM medium LIMIT 30)));
-- bad
SELECT * FROM pp_normality('collinear', '{"weight": "a", "h": 1000}');
