-- Synthetic data: 1,200 customers of an imaginary telephone company, and its six stores.
-- Each customer is drawn from one of three segments, and three errors are inserted at the end.
-- The generator is seeded and uses no extension, so the tables are the same everywhere.

CREATE TABLE stores(store_id INTEGER PRIMARY KEY, town TEXT, region TEXT);
INSERT INTO stores VALUES
  (1, 'Ashby', 'north'), (2, 'Brora', 'north'), (3, 'Colne', 'north'),
  (4, 'Deal', 'south'), (5, 'Epsom', 'south'), (6, 'Frome', 'south');

CREATE TABLE customers(
  customer_id INTEGER PRIMARY KEY,
  store_id INTEGER REFERENCES stores,
  signup DATE,
  contract TEXT,
  payment TEXT,
  age INTEGER,
  call_minutes INTEGER,
  data_gb REAL,
  monthly_bill REAL,
  support_calls INTEGER,
  churn TEXT
);

WITH RECURSIVE
  -- Park and Miller's generator, with 24 draws for each customer.
  draws(i, state) AS (
    SELECT 0, 20090501
    UNION ALL SELECT i + 1, state * 48271 % 2147483647 FROM draws WHERE i < 1200 * 24 - 1),
  uniforms(id, j, u) AS (SELECT i / 24 + 1, i % 24, state / 2147483647.0 FROM draws),
  -- Each u_ is uniform on (0, 1). Each z_ is a sum of four, scaled to be nearly standard normal.
  variates AS (
    SELECT id,
      sum(u * (j = 0)) AS u_segment, sum(u * (j = 1)) AS u_store, sum(u * (j = 2)) AS u_signup,
      sum(u * (j = 3)) AS u_contract, sum(u * (j = 4)) AS u_payment, sum(u * (j = 5)) AS u_support,
      sum(u * (j = 6)) AS u_churn, sum(u * (j = 7)) AS u_missing,
      1.73 * (sum(u * (j / 4 = 2)) - 2) AS z_age, 1.73 * (sum(u * (j / 4 = 3)) - 2) AS z_calls,
      1.73 * (sum(u * (j / 4 = 4)) - 2) AS z_data, 1.73 * (sum(u * (j / 4 = 5)) - 2) AS z_bill
    FROM uniforms GROUP BY id),
  segments(min_u, max_u, mean_age, mean_minutes, mean_gb, monthly_rate, usual_payment, churn_rate) AS (
    VALUES (0.00, 0.45, 45, 400, 12, 0.15, 'direct debit', 0.04),
           (0.45, 0.80, 27, 150, 40, 0.85, 'card', 0.15),
           (0.80, 1.00, 66, 900, 4, 0.30, 'cheque', 0.02)),
  accounts AS (
    SELECT *,
      round(mean_minutes * (1 + 0.18 * z_calls)) AS minutes,
      round(mean_gb * (1 + 0.2 * z_data), 1) AS gb,
      u_contract < monthly_rate AS is_monthly,
      CAST(7 * u_support * u_support AS INTEGER) AS support_count
    FROM variates JOIN segments ON u_segment >= min_u AND u_segment < max_u)
INSERT INTO customers SELECT
  id,
  1 + CAST(6 * u_store AS INTEGER),
  date('2025-12-31', -CAST(u_signup * iif(is_monthly, 900, 2500) AS INTEGER) || ' days'),
  iif(is_monthly, 'monthly', iif(u_contract < (1 + monthly_rate) / 2, 'one year', 'two years')),
  iif(u_payment < 0.7, usual_payment,
      iif(u_payment < 0.8, 'card', iif(u_payment < 0.9, 'cheque', 'direct debit'))),
  iif(u_missing < 0.03, NULL, max(18, round(mean_age * (1 + 0.13 * z_age)))),
  minutes,
  gb,
  round(10 + 0.03 * minutes + 0.9 * gb + 1.5 * z_bill, 2),
  support_count,
  iif(u_churn < churn_rate + 0.2 * is_monthly + 0.04 * support_count, 'yes', 'no')
FROM accounts;

-- A bill in cents, an age with an extra digit, and a bill that omits the data charge.
UPDATE customers SET monthly_bill = round(100 * monthly_bill) WHERE customer_id = 217;
UPDATE customers SET age = 10 * age WHERE customer_id = 640;
UPDATE customers SET monthly_bill = round(monthly_bill - 0.9 * data_gb, 2) WHERE customer_id =
  (SELECT min(customer_id) FROM customers WHERE customer_id > 900 AND data_gb > 40);
