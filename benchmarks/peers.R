# Times one R job: Rscript peers.R JOB DATA.csv ANSWER.csv SECONDS. It repeats the job for about SECONDS, writes the
# last answer, and prints the median time.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2], stringsAsFactors = TRUE, na.strings = "")
by_mice <- function(m, method) function(d) mice::complete(mice::mice(d, m = m, method = method, printFlag = FALSE))
quick_mice <- function(rounds) function(d) {
  answers <- d[setdiff(names(d), c("vstrat", "vpsu", "wtssall"))]
  predictors <- mice::quickpred(answers)
  mice::complete(mice::mice(answers, 1, "pmm", predictors, maxit = rounds, printFlag = FALSE))
}

jobs <- list(
  main = function(d) {
    design <- c("stratum", "psu", "w")
    imputed <- mice::mice(d[setdiff(names(d), design)], m = 20, printFlag = FALSE)
    copies <- mitools::imputationList(lapply(mice::complete(imputed, "all"), cbind, d[design]))
    sample <- survey::svydesign(~psu, strata = ~stratum, weights = ~w, nest = TRUE, data = copies)
    pooled <- mitools::MIcombine(with(sample, survey::svymean(~ BMPWTLBS + PEPMNK1R + TCP)))
    data.frame(estimate = coef(pooled), se = sqrt(diag(vcov(pooled))))
  },
  wide = quick_mice(5),
  wide_setup = quick_mice(0),
  pmm = by_mice(5, NULL),
  pmm1 = by_mice(1, NULL),
  cart = by_mice(1, "cart"),
  forest = by_mice(1, "rf"),
  missforest = function(d) missForest::missForest(d, ntree = 100, num.threads = 2)$ximp,
  missforest10 = function(d) missForest::missForest(d, ntree = 10, num.threads = 2)$ximp,
  pca = function(d) {
    impute <- if (any(sapply(d, is.factor))) missMDA::imputeFAMD else missMDA::imputePCA
    impute(d, ncp = 2)$completeObs
  },
  em = function(d) {
    factors <- names(Filter(is.factor, d))
    Amelia::amelia(d, m = 5, p2s = 0, noms = if (length(factors)) factors)$imputations[[1]]
  },
  additive = function(d) {
    knots <- if (any(sapply(d, is.factor))) 0 else 3
    fit <- Hmisc::aregImpute(reformulate(names(d)), d, n.impute = 5, nk = knots, pr = FALSE)
    as.data.frame(lapply(
      Hmisc::impute.transcan(fit, imputation = 1, data = d, list.out = TRUE, pr = FALSE, check = FALSE),
      function(column) if (is.factor(column)) as.character(column) else as.numeric(column)
    ))
  }
)

job <- jobs[[arguments[1]]]
set.seed(1)
invisible(suppressWarnings(try(job(head(data, 400)), silent = TRUE)))  # loads and warms the packages
seconds <- c()
while (sum(seconds) < as.numeric(arguments[4]) && length(seconds) < 5) {
  seconds <- c(seconds, system.time(answer <- job(data))[["elapsed"]])
}
write.csv(answer, arguments[3], row.names = FALSE)
cat("\n", median(seconds), "\n")
