-- Flags each new car that does not fit the known ones. Load the extension and the sample tables
-- first.

-- The robust index learns from the bulk of the cars, so the odd ones among them hide no new one.
CREATE TABLE baseline AS
  SELECT pp_model('cars', '{"index": "robust", "columns": ["mpg", "horsepower", "weight"]}')
    AS model;

CREATE TABLE flagged (car INTEGER PRIMARY KEY);

-- With a robust model, pp_classify gives is_outlier, by the threshold that the known cars set.
-- A car with a missing value is judged by its other values.
CREATE TRIGGER flag_new_cars AFTER INSERT ON cars BEGIN
  INSERT INTO flagged
    SELECT NEW.rowid FROM baseline WHERE pp_classify(model, NEW.mpg, NEW.horsepower, NEW.weight);
END;

-- Each value of the second car is ordinary. Together they are not.
INSERT INTO cars (name, mpg, horsepower, weight) VALUES
  ('family sedan', 24, 100, 2900),
  ('heavy miser', 38, 70, 4400),
  ('untested coupe', NULL, 150, 3000);

SELECT name, weight FROM flagged JOIN cars ON cars.rowid = car;
