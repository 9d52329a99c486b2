# Times the R side of whole_jobs.py: Rscript whole_jobs.R DATA.csv complete|imputed JOB ...
# It prints JSON with each job's seconds, estimates and standard errors. The jobs on imputed data share one run of mice,
# whose time is added to each.
suppressMessages({library(survey); library(mitools)})
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")

design <- function(d) svydesign(~psu, strata = ~stratum, weights = ~w, data = d)
answer <- function(fit) list(estimate = unname(coef(fit)), variance = unname(as.matrix(vcov(fit))))

table_one <- function(d) {
  sample <- design(d)
  amounts <- c("age", "bmi", "waist", "cholesterol", "poverty")
  for (part in lapply(levels(d$sex), function(own) sample[d$sex == own, ]) |> c(list(sample))) {
    means <- svymean(reformulate(amounts), part)
    for (name in amounts) svyvar(reformulate(name), part)
    svyquantile(reformulate(amounts), part, c(0.25, 0.5, 0.75))
    svymean(~ race + education + marital, part)
  }
  for (name in amounts) {
    svyttest(reformulate("sex", name), sample)
    svyranktest(reformulate("sex", name), sample)
  }
  for (name in c("race", "education", "marital")) svychisq(reformulate(c(name, "sex")), sample)
  answer(means)
}

# survey has no step for nonresponse, so each column of weights is adjusted here. `chances` gives those of responding.
chain <- function(d, chances) {
  sample <- as.svrepdesign(design(d), "JKn", mse = TRUE)
  adjusted <- apply(cbind(d$w, weights(sample, "analysis")), 2, function(w) w * d$responded / chances(d, w))
  kept <- d$responded == 1
  sample <- svrepdesign(
    data = d[kept, ], weights = adjusted[kept, 1], repweights = adjusted[kept, -1], type = "JKn", scale = 1,
    rscales = sample$rscales, mse = TRUE
  )
  margins <- lapply(c("sex", "race", "education"), function(name) reformulate(name))
  totals <- lapply(margins, function(margin) xtabs(update(margin, w ~ .), data))
  totals <- lapply(totals, function(own) own * sum(data$w) / sum(own))
  answer(svymean(~bmi, rake(trimWeights(sample, upper = 300000), margins, totals)))
}
by_classes <- function(d, w) (rowsum(w * d$responded, d$race) / rowsum(w, d$race))[d$race]
by_model <- function(d, w) {
  glm.fit(model.matrix(~ age + sex + race, d), d$responded, w / mean(w), family = quasibinomial())$fitted.values
}

jobs <- list(
  ordinal = function(d) answer(svyolr(education ~ age + sex + race + poverty + bmi, design(d))),
  # survey has no multinomial model. This is the fit alone, whose standard errors ignore the design.
  multinomial = function(d) {
    fit <- nnet::multinom(marital ~ age + sex + race + poverty + bmi, d, w / mean(w), Hess = TRUE, trace = FALSE)
    list(estimate = as.vector(t(coef(fit))), variance = unname(vcov(fit)))
  },
  cox = function(d) answer(svycoxph(Surv(time, event) ~ sex + race + educ + maeduc + paeduc + sibs, design(d))),
  margins = function(d) {
    sample <- design(d[order(d$race), ])  # the margins come in the order of the rows
    fit <- svyglm(I(bmi >= 30) ~ age + sex + poverty + education, sample, family = quasibinomial())
    answer(svypredmeans(fit, ~race))
  },
  table = table_one,
  classes = function(d) chain(d, by_classes),
  model = function(d) chain(d, by_model)
)

seconds <- function(expression) system.time(expression)[["elapsed"]]
completions <- list(data)
imputing <- 0
if (arguments[2] == "imputed") {
  set.seed(1)
  outside <- intersect(names(data), c("stratum", "psu", "w", "responded"))
  imputed <- function(m) mice::mice(data[setdiff(names(data), outside)], m = m, method = "pmm", printFlag = FALSE)
  invisible(loadNamespace("mice"))
  imputing <- seconds(completions <- lapply(mice::complete(imputed(20), "all"), cbind, data[outside]))
}

results <- lapply(jobs[arguments[-(1:2)]], function(job) {
  whole <- function() {
    parts <- lapply(completions, job)
    if (length(parts) == 1) return(parts[[1]])
    answer(MIcombine(lapply(parts, `[[`, "estimate"), lapply(parts, `[[`, "variance")))
  }
  job(completions[[1]])  # to warm up
  times <- c()
  while (sum(times) < 0.5) times <- c(times, seconds(found <- whole()))
  list(seconds = imputing + min(times), imputing = imputing, estimate = found$estimate, se = sqrt(diag(found$variance)))
})
cat("\n", jsonlite::toJSON(results, digits = NA, auto_unbox = TRUE), "\n")
