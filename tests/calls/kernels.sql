SELECT * FROM pp_vectors('t', 'q0');

-- large
SELECT * FROM pp_eigen('medium', '{"index": "q0", "sample": 100, "threads": 1}');
SELECT pp_state('{"refine": 1}', x1, iif(rowid = 1, 1e4, x2)) FROM large WHERE rowid <= 80;
