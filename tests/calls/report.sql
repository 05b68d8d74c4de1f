-- Reports, and the plots that need more than fits.sql asks for.
SELECT pp_report('t', '{"label": "name", "color": "kind", "clusters": 2, "replicates": 3, "alpha": 0.99, "threads": 1}');
SELECT pp_report('t', '{"class": "kind", "clusters": 1, "replicates": 3, "threads": 1}');
SELECT pp_plot('t', '{"index": "pca", "weight": "a", "missing": "impute", "title": "Animals"}');
SELECT pp_plot('t', '{"index": "pca", "kind": "loadings", "threads": 1}');
SELECT pp_plot('t', model) FROM fits;

-- bad
SELECT pp_report(model) FROM fits;
