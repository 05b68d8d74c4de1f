-- The plot in the manual: a spiral hidden in six columns, as jf2 and as PCA see it.
--
--   sqlite3 -cmd '.load ./ppfisher' < sql/examples/spiral_plot.sql > sql/manual/spiral.svg

-- random() has no seed, so Park and Miller's generator draws 12 uniforms for each of 800 rows,
-- and Box and Muller's formula turns each two of them into a normal.
CREATE TEMP TABLE normals AS
WITH RECURSIVE draws (i, u, v) AS (
  SELECT 0, 123456789, 123456789 * 48271 % 2147483647
  UNION ALL
  SELECT i + 1, v * 48271 % 2147483647, v * 48271 % 2147483647 * 48271 % 2147483647
  FROM draws LIMIT 800 * 6
)
SELECT i / 6 AS row, i % 6 AS j,
       sqrt(-2 * ln(u / 2147483647.0)) * cos(2 * pi() * v / 2147483647) AS z
FROM draws;

-- Each column mixes the spiral's two coordinates with four of pure noise.
CREATE TEMP TABLE spiral AS
WITH latent AS (
  SELECT 2 * sqrt((row + 40) / 840.0) AS turn,
         sum(z * (j = 0)) AS z0, sum(z * (j = 1)) AS z1, sum(z * (j = 2)) AS a,
         sum(z * (j = 3)) AS b, sum(z * (j = 4)) AS c, sum(z * (j = 5)) AS d
  FROM normals GROUP BY row
), hidden AS (
  SELECT *, turn * cos(2 * pi() * turn) + 0.05 * z0 AS s,
            turn * sin(2 * pi() * turn) + 0.05 * z1 AS t
  FROM latent
)
SELECT round(turn, 2) AS turn,
       s + 2 * a + b AS x1, t + 2 * a - c AS x2, a - s + 2 * d AS x3,
       2 * b - t + c AS x4, b + 2 * c - d AS x5, a + b + 2 * d AS x6
FROM hidden;

-- A plot is one <svg> element, so plots nest in a larger one.
WITH plots (x, name) AS (VALUES (0, 'jf2'), (648, 'pca'))
SELECT '<svg xmlns="http://www.w3.org/2000/svg" width="1296" height="616" ' ||
       'viewBox="0 0 1296 616">' || char(10) ||
       group_concat(format('<g transform="translate(%d)">%s</g>', x,
                           pp_plot('spiral', json_object('index', name, 'format', 'svg',
                                                         'color', 'turn',
                                                         'exclude', json_array('turn')))), '') ||
       '</svg>'
FROM plots;
