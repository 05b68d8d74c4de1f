# lda and pca against R's own MASS::lda, manova and prcomp, row by row.
library(DBI)

db <- dbConnect(RSQLite::SQLite(), ":memory:")
extension <- Sys.getenv("PPFISHER_EXTENSION", "./ppfisher.so")
invisible(dbGetQuery(db, "SELECT load_extension(?)", params = list(extension)))

query_columns <- function(columns, name, spec) {
  dbGetQuery(db, sprintf("SELECT %s FROM %s('t', ?)", columns, name), params = list(spec))
}
query_vectors <- function(column, spec, x) matrix(query_columns(column, "pp_vectors", spec)[[1]], ncol(x))
query_scores <- function(spec, count) as.matrix(query_columns(toString(paste0("p", 1:count)), "pp_project", spec))

is_close <- function(actual, expected) {
  length(actual) == length(expected) && max(abs(actual - expected)) <= 1e-9 * max(abs(expected))
}
is_close_up_to_sign <- function(actual, expected) {
  is_close(sweep(actual, 2, sign(colSums(actual * expected)), "*"), expected)
}

# MASS's own `class` breaks near ties at random.
get_most_probable_class <- function(result) colnames(result$posterior)[max.col(result$posterior, "first")]

check_predictions <- function(x, g, prior, weights) {
  spec <- sprintf('{"class": "g", "prior": %s}', prior)
  actual <- query_columns("predicted, predicted_cv, probability", "pp_project", spec)
  probabilities <- dbGetQuery(db, "SELECT key, value FROM pp_project('t', ?), json_each(probabilities)",
    params = list(spec)
  )
  peer <- MASS::lda(x, g, weights)
  posterior <- predict(peer)$posterior
  stopifnot(
    is_close(actual$probability, apply(posterior, 1, max)),
    is_close(probabilities$value, posterior[cbind(rep(seq_along(g), each = nlevels(g)), match(probabilities$key, levels(g)))]),
    identical(actual$predicted, get_most_probable_class(predict(peer))),
    identical(actual$predicted_cv, get_most_probable_class(MASS::lda(x, g, weights, CV = TRUE))),
    # MASS weights the classes by the prior, which rotates the directions within their span.
    is_close(tcrossprod(query_vectors("coefficient", spec, x)), tcrossprod(peer$scaling))
  )
}

check_lda <- function(x, g) {
  spec <- '{"index": "lda", "class": "g"}'
  peer <- MASS::lda(x, g)
  class_count <- nlevels(g)
  tests <- query_columns("eigenvalue, wilks, f, df1, df2, p_value", "pp_dimension", spec)
  wilks <- summary(manova(x ~ g), test = "Wilks")$stats[1, -1]
  within <- residuals(lm(x ~ g))
  within_sd <- sqrt(colSums(within^2) / (nrow(x) - class_count))
  stopifnot(
    is_close_up_to_sign(query_vectors("within_standardized", spec, x), peer$scaling * within_sd),
    is_close_up_to_sign(query_vectors("within_correlation", spec, x), cor(within, within %*% peer$scaling)),
    is_close(tests$eigenvalue, peer$svd^2 * (class_count - 1) / (nrow(x) - class_count)),
    is_close(unlist(tests[1, -1]) / wilks, rep(1, 5)),
    is_close_up_to_sign(query_vectors("coefficient", spec, x), peer$scaling),
    is_close_up_to_sign(query_scores(spec, nrow(tests)), predict(peer)$x)
  )
  check_predictions(x, g, '"proportional"', as.vector(table(g)) / nrow(x))
  check_predictions(x, g, '"equal"', rep(1 / class_count, class_count))
  explicit_prior <- seq_len(class_count) / sum(seq_len(class_count))
  check_predictions(x, g, sprintf("{%s}", toString(sprintf('"%s": %.17g', levels(g), explicit_prior))), explicit_prior)
}

check_pca <- function(x, scale) {
  spec <- sprintf('{"index": "pca", "scale": %s}', tolower(scale))
  peer <- prcomp(x, scale. = scale)
  stopifnot(
    is_close(query_columns("eigenvalue", "pp_eigen", spec)[[1]] / peer$sdev^2, rep(1, ncol(x))),
    is_close_up_to_sign(query_vectors("eigenvector", spec, x), peer$rotation),
    is_close_up_to_sign(query_scores(spec, ncol(x)), peer$x)
  )
}

check_data_set <- function(x, g) {
  x <- as.matrix(x)
  dbWriteTable(db, "t", data.frame(x, g = as.character(g)), overwrite = TRUE)
  check_lda(x, factor(g))
  check_pca(x, TRUE)
  check_pca(x, FALSE)
}

cars <- na.omit(read.csv("sql/data/cars.csv"))
check_data_set(cars[2:7], cars$origin)
check_data_set(iris[1:4], iris$Species)
check_data_set(MASS::fgl[1:9], MASS::fgl$type)
check_data_set(MASS::crabs[4:8], paste(MASS::crabs$sp, MASS::crabs$sex))

# Overlapping classes of unequal sizes, where leaving a row out matters.
set.seed(1)
for (replicate_index in 1:100) {
  class_count <- sample(2:8, 1)
  column_count <- sample(2:12, 1)
  g <- c(rep(1:class_count, 2), sample(class_count, column_count + sample(5:100, 1), TRUE, runif(class_count)))
  x <- matrix(rnorm(class_count * column_count, sd = 0.5), class_count)[g, ] + rnorm(length(g) * column_count)
  check_data_set(x %*% matrix(rnorm(column_count^2), column_count), letters[g])
}
dbDisconnect(db)
cat("MASS", format(packageVersion("MASS")), "and prcomp agree\n")
