# Fits the cases in a folder that benchmarks/lavaan_reference.py has filled, and writes lavaan's figures there.
suppressMessages({library(lavaan); library(jsonlite)})
setwd(commandArgs(TRUE)[1])
job <- fromJSON("job.json", simplifyDataFrame = FALSE, simplifyMatrix = FALSE)

arguments <- function(case) {
  data <- read.csv(case$table)
  if (grepl("fit <-", toString(case$text))) return(list(script = parse(text = case$text), data = data))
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
fitted <- function(given, ...) suppressMessages(suppressWarnings(
  if (is.null(given$script)) do.call("sem", modifyList(given, list(...))) else eval(given$script, list(d = given$data))))
grouped <- function(table) { if (is.null(table$group)) table$group <- ifelse(table$op == ":=", 0, 1); table }

figures <- function(name, fit) {
  wanted <- c("chisq", "df", "chisq.scaled", "cfi", "tli", "rmsea", "srmr", "cfi.scaled", "rmsea.scaled", "logl", "bic",
              "cfi.robust", "tli.robust", "rmsea.robust", "rmsea.ci.lower.robust", "rmsea.ci.upper.robust")
  if (!lavInspect(fit, "converged")) { message("lavaan did not converge on ", name); return(NULL) }
  measures <- suppressWarnings(fitMeasures(fit))
  table <- grouped(parameterEstimates(fit))
  standard <- grouped(standardizedSolution(fit))
  at <- match(with(table, paste(lhs, op, rhs, group)), with(standard, paste(lhs, op, rhs, group)))
  found <- list(measures = as.list(measures[intersect(wanted, names(measures))]),
                parameters = cbind(table[c("lhs", "op", "rhs", "group", "est", "se")],
                                   std = standard$est.std[at], std_se = standard$se[at]))
  if (name %in% job$indices)
    found$indices <- head(grouped(modindices(fit, sort. = TRUE))[c("lhs", "op", "rhs", "group", "mi", "epc")], 8)
  if (name %in% job$reliability) {
    share <- function(...) unlist(semTools::compRelSEM(fit, ...))
    higher <- setdiff(lavNames(fit, "lv"), names(share()))
    found$scales <- list(alpha = share(tau.eq = TRUE), omega_h = share(obs.var = FALSE, higher = higher),
                         total = share(obs.var = FALSE, return.total = -1), ave = unclass(semTools::AVE(fit)))
    found$scales <- lapply(found$scales, as.list)
  }
  if (name %in% job$htmt) {
    case <- arguments(job$cases[[name]])
    missing <- if (is.null(case$missing)) "listwise" else case$missing
    found$htmt <- unclass(semTools::htmt(case$model, case$data, ordered = case$ordered, missing = missing))
  }
  found
}

result <- switch(job$task,
  figures = {
    fits <- lapply(job$cases, function(case) fitted(arguments(case)))
    tests <- lapply(job$differences, function(pair) {
      test <- suppressWarnings(lavTestLRT(fits[[pair[1]]], fits[[pair[2]]]))
      list(restricted = pair[1], free = pair[2], chi2 = test[2, "Chisq diff"], df = test[2, "Df diff"])
    })
    list(lavaan = as.character(packageVersion("lavaan")), cases = Map(figures, names(fits), fits), differences = tests)
  },
  speed = lapply(job$cases, function(case) {
    given <- arguments(case)
    timed <- function() sum(system.time(parameterEstimates(fitted(given)), gcFirst = FALSE)[1:2])
    first <- timed()
    if (first > 1) first else min(first, replicate(job$repeats - 1, timed()))
  }),
  bootstrap = Map(function(case, count) {
    given <- arguments(case)
    if (!is.null(given$script)) given$script[[2]][[3]][c("se", "bootstrap")] <- list("bootstrap", count)
    estimator <- if (is.null(given$ordered)) "ML" else "DWLS"
    took <- system.time(fit <- fitted(given, se = "bootstrap", bootstrap = count, estimator = estimator))
    list(seconds = sum(took[1:2]), parameters = grouped(parameterEstimates(fit))[c("lhs", "op", "rhs", "group", "se")])
  }, job$cases, job$counts),
  exports = lapply(job$cases, function(case) tryCatch({
    fit <- fitted(arguments(case))
    as.list(fitMeasures(fit, c("chisq", "df", "bic")))
  }, error = function(error) list(error = conditionMessage(error))))
)
write_json(result, "result.json", auto_unbox = TRUE, digits = I(7), dataframe = "values", na = "null", rownames = FALSE)
