# The extension in R, which shares its BLAS, through RSQLite.
library(DBI)

db <- dbConnect(RSQLite::SQLite(), ":memory:")
extension <- Sys.getenv("PPFISHER_EXTENSION", "./ppfisher.so")
invisible(dbGetQuery(db, "SELECT load_extension(?)", params = list(extension)))
dbWriteTable(db, "cars", read.csv("sql/data/cars.csv"))
dbWriteTable(db, "iris", iris)

query_eigenvalues <- function(source, spec = "jf2") {
  dbGetQuery(db, "SELECT eigenvalue FROM pp_eigen(?, ?)", params = list(source, spec))$eigenvalue
}
is_close <- function(actual, expected, tolerance) {
  length(actual) == length(expected) && all(abs(actual - expected) <= tolerance)
}

table_7_11 <- c(1.3433, 0.5825, 0.5222, 0.5008, 0.4352, 0.3936) # Hui (2008), the cars
state <- dbGetQuery(db, "SELECT pp_fit('cars') AS state")$state
distances <- dbGetQuery(db, "SELECT distance FROM pp_project('iris')")$distance
measurements <- iris[1:4]

stopifnot(
  "the cars match the thesis" = is_close(query_eigenvalues("cars"), table_7_11, 5e-5),
  "a state round-trips through R" = is_close(query_eigenvalues(state), table_7_11, 5e-5),
  "pca matches prcomp" =
    is_close(query_eigenvalues("iris", "pca"), prcomp(measurements, scale. = TRUE)$sdev^2, 1e-10),
  "distances match mahalanobis" =
    is_close(distances^2, mahalanobis(measurements, colMeans(measurements), cov(measurements)), 1e-9),
  "bad input is an R error" =
    grepl("pp_eigen.*missing_table", tryCatch(query_eigenvalues("missing_table"), error = conditionMessage))
)
dbDisconnect(db)
cat("RSQLite", format(packageVersion("RSQLite")), "passed\n")
