# Print the factor of each column by parallel analysis and oblimin: Rscript oblimin.R TABLE.csv
suppressMessages(library(psych))
table <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
set.seed(0)
options(mc.cores = 1)
invisible(capture.output(count <- suppressWarnings(fa.parallel(table, fa = "fa", plot = FALSE))$nfact))
loadings <- suppressWarnings(suppressMessages(fa(table, count, rotate = "oblimin")))$loadings
cat(apply(abs(unclass(loadings)), 1, which.max))
