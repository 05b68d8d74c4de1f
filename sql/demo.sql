-- A tour of the cars. Run it with `make demo`.
.read sql/data/samples.sql
.mode box

.print
.print 'Six measurements of 392 cars. The larger an eigenvalue, the less normal its direction:'
SELECT k, printf('%.4f', eigenvalue) AS eigenvalue,
       replace(hex(zeroblob(round(30 * eigenvalue))), '00', '█') AS size
FROM pp_eigen('cars', 'jf2');

.print
.print 'The views that are worth a look, best first:'
.mode box --wrap 60 --wordwrap on
SELECT view, kind, printf('%.4f', p_value) AS p_value, description FROM pp_views('cars');

.print
.mode list
.headers off
SELECT pp_plot('cars', model, '{"color": "origin"}') FROM pp_views('cars') WHERE view = 1;

.print
.print 'The clusters, each with the variable that marks it most:'
.mode box
.headers on
SELECT cluster, n AS cars, variable, printf('%.1f', mean) AS mean,
       printf('%.1f', overall_mean) AS all_cars, printf('%.1f', max(abs(difference))) AS deviations
FROM pp_profiles('cars') GROUP BY cluster;

.print
.print 'The strangest cars, and why:'
SELECT c.name, is_outlier, variable, value, printf('%.0f', expected) AS expected
FROM pp_outliers('cars') o JOIN cars c ON c.rowid = o.id ORDER BY score DESC LIMIT 3;

.print
.print 'For all of it on one page:'
.print "  SELECT writefile('cars.html', pp_report('cars'));"
