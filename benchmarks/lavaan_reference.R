# Fits the cases in a folder that benchmarks/lavaan_reference.py has filled, and writes lavaan's figures there.
suppressMessages({library(lavaan); library(jsonlite)})
setwd(commandArgs(TRUE)[1])
job <- fromJSON("job.json", simplifyDataFrame = FALSE, simplifyMatrix = FALSE)

arguments <- function(case) {
  data <- read.csv(case$table)
  options <- case$options
  given <- list(model = if (is.null(case$file)) case$text else readLines(case$file),
                estimator = options$estimator, missing = options$missing, ordered = options$ordered,
                group = options$group, group.equal = options$equal, group.partial = options$partial,
                sampling.weights = options$weights, cluster = options$cluster)
  numbers <- data[sapply(data, is.numeric)]
  source <- if (is.null(options$matrix)) list(data = data) else
    list(sample.cov = if (options$matrix == "cov") cov(numbers) else cor(numbers), sample.nobs = nrow(data))
  c(Filter(Negate(is.null), given), source)
}
fitted <- function(given, ...) suppressWarnings(do.call("sem", c(given, list(...))))
grouped <- function(table) { if (is.null(table$group)) table$group <- ifelse(table$op == ":=", 0, 1); table }

figures <- function(name, fit) {
  wanted <- c("chisq", "df", "chisq.scaled", "cfi", "tli", "rmsea", "srmr", "cfi.scaled", "rmsea.scaled", "logl", "bic")
  if (!lavInspect(fit, "converged")) { message("lavaan did not converge on ", name); return(NULL) }
  measures <- suppressWarnings(fitMeasures(fit))
  table <- grouped(parameterEstimates(fit))
  standard <- grouped(standardizedSolution(fit))
  at <- match(with(table, paste(lhs, op, rhs, group)), with(standard, paste(lhs, op, rhs, group)))
  found <- list(lavaan = as.character(packageVersion("lavaan")),
                measures = as.list(measures[intersect(wanted, names(measures))]),
                parameters = cbind(table[c("lhs", "op", "rhs", "group", "est", "se")],
                                   std = standard$est.std[at], std_se = standard$se[at]))
  if (name %in% job$indices)
    found$indices <- head(grouped(modindices(fit, sort. = TRUE))[c("lhs", "op", "rhs", "group", "mi", "epc")], 8)
  if (name %in% job$reliability)
    found$reliability <- as.data.frame(t(suppressMessages(semTools::reliability(fit))[c("alpha", "omega"), ]))
  found
}

result <- switch(job$task,
  figures = {
    fits <- lapply(job$cases, function(case) fitted(arguments(case)))
    tests <- lapply(job$differences, function(pair) {
      test <- suppressWarnings(lavTestLRT(fits[[pair[1]]], fits[[pair[2]]]))
      list(restricted = pair[1], free = pair[2], chi2 = test[2, "Chisq diff"], df = test[2, "Df diff"])
    })
    list(cases = Map(figures, names(fits), fits), differences = tests)
  },
  speed = lapply(job$cases, function(case) {
    given <- arguments(case)
    timed <- function() sum(system.time(parameterEstimates(fitted(given)), gcFirst = FALSE)[1:2])
    first <- timed()
    if (first > 1) first else min(first, replicate(job$repeats - 1, timed()))
  }),
  exports = lapply(job$cases, function(case) tryCatch({
    fit <- fitted(arguments(case))
    as.list(fitMeasures(fit, c("chisq", "df", "bic")))
  }, error = function(error) list(error = conditionMessage(error))))
)
write_json(result, "result.json", auto_unbox = TRUE, digits = I(7), dataframe = "values", na = "null", rownames = FALSE)
