# Exports labelled tables from R packages as CSV files, for labelled_tables.py: the numeric columns
# of the complete rows, and `label`. The help page of each data set credits its source.
# Usage: Rscript labelled_tables.R OUTPUT_DIRECTORY tuning|held-out
output_directory <- commandArgs(trailingOnly = TRUE)[1]

# `member` names the table within a data set that is a list, which then also contains `label`.
export_table <- function(package, name, label, excluded_columns = c(), member = NULL) {
  data(list = name, package = package, envir = environment())
  table <- get(name)
  table <- if (is.null(member)) as.data.frame(table) else cbind(table[[member]], table[label])
  labels <- do.call(paste, table[label])
  labels[!complete.cases(table[label])] <- NA
  table <- table[sapply(table, is.numeric) & !names(table) %in% c(label, excluded_columns)]
  table$label <- labels
  output_path <- file.path(output_directory, paste0(package, " ", name, ".csv"))
  write.csv(na.omit(table), output_path, row.names = FALSE)
}

export_tuning_tables <- function() {
  export_table("carData", "Davis", "sex")
  export_table("carData", "Ericksen", "city")
  export_table("carData", "Prestige", "type", "census")
  export_table("carData", "Soils", "Depth")
  export_table("carData", "UN", "group")
  export_table("datasets", "iris", "Species")
  export_table("ggplot2", "midwest", "inmetro", "PID")
  export_table("ggplot2", "mpg", "drv")
  export_table("MASS", "biopsy", "class")
  export_table("MASS", "Cars93", "Type", "Luggage.room")
  export_table("MASS", "crabs", c("sp", "sex"), "index")
  export_table("MASS", "survey", "Sex")
  export_table("mclust", "banknote", "Status")
  export_table("mclust", "diabetes", "class")
  export_table("mclust", "thyroid", "Diagnosis")
  export_table("mlbench", "Ionosphere", "Class")
  export_table("mlbench", "Satellite", "classes")
  export_table("mlbench", "Shuttle", "Class")
  export_table("mlbench", "Sonar", "Class")
  export_table("mlbench", "Vehicle", "Class")
  export_table("mlbench", "Vowel", "Class")
}

# No constant of ppfisher may be tuned on these tables. They were listed before any was scored.
export_held_out_tables <- function() {
  export_table("ade4", "ardeche", "esp.fac", member = "tab")
  export_table("ade4", "deug", "result", member = "tab")
  export_table("ade4", "houmousr", "faccc", member = "dfcc")
  export_table("ade4", "lascaux", "gen", member = "morpho")
  export_table("ade4", "mafragh", "partition", member = "env")
  export_table("ade4", "morphosport", "sport", member = "tab")
  export_table("ade4", "perthi02", "cla", member = "tab")
  export_table("ade4", "piosphere", "habitat", member = "env")
  export_table("ade4", "tortues", "sexe")
  export_table("boot", "urine", "r")
  export_table("kernlab", "musk", "Class")
  export_table("kernlab", "spam", "type")
  export_table("rpart", "car90", "Type")
  export_table("rpart", "kyphosis", "Kyphosis")
  export_table("rpart", "stagec", "ploidy")
  export_table("TH.data", "GlaucomaM", "Class")
}

switch(commandArgs(trailingOnly = TRUE)[2], tuning = export_tuning_tables(),
       "held-out" = export_held_out_tables())
