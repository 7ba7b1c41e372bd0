# real_tables.R read TABLE.csv DATABASE NAME KEY   writes one table of an R package, and prints its scoring key
# real_tables.R oblimin TABLE.csv                  prints each column's factor, by parallel analysis and oblimin
given <- commandArgs(TRUE)
if (given[1] == "read") {
  invisible(lazyLoad(given[3], tables <- new.env()))
  write.csv(tables[[given[4]]], given[2], row.names = FALSE)
  cat(jsonlite::toJSON(tables[[given[5]]]))
} else {
  suppressMessages(library(psych))
  table <- read.csv(given[2], check.names = FALSE)
  set.seed(0)
  options(mc.cores = 1)
  invisible(capture.output(count <- suppressWarnings(fa.parallel(table, fa = "fa", plot = FALSE))$nfact))
  loadings <- suppressWarnings(suppressMessages(fa(table, count, rotate = "oblimin")))$loadings
  cat(apply(abs(unclass(loadings)), 1, which.max))
}
