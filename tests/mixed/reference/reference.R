# R's answers for study.csv, written to results.json. Run it in this folder.
# Debian: r-cran-lmertest r-cran-pbkrtest r-cran-nlme r-cran-emmeans r-cran-glmmtmb r-cran-rlrsim r-cran-jsonlite
suppressMessages({library(lmerTest); library(nlme); library(emmeans); library(glmmTMB); library(RLRsim)})
set.seed(1)
d <- read.csv("study.csv", stringsAsFactors = TRUE)
d$unit <- factor(paste(d$animal, d$cell))
emm_options(lmer.df = "satterthwaite")
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10), check.conv.singular = "ignore")
mixed <- function(formula, ...) do.call(lmer, list(as.formula(formula), d, control = tight, ...))
named <- function(table, ...) lapply(list(...), function(column) unname(table[, column]))

# One entry of `models`: what to give to shollkit, and what must come out.
entry <- function(formula, options, fit, table, df = NULL, variances = NULL) list(
  formula = formula, options = options, loglik = as.numeric(logLik(fit)), parameters = attr(logLik(fit), "df"),
  terms = I(rownames(table)), variances = if (length(variances)) I(sort(unname(variances))),
  coefficients = Filter(length, list(estimate = unname(table[, 1]), se = unname(table[, 2]), df = unname(df))))
by_lmer <- function(formula, options = list(), as = formula) {
  fit <- mixed(as, REML = !isFALSE(options$reml))
  table <- coef(summary(fit, ddf = if (is.null(options$df)) "Satterthwaite" else "Kenward-Roger"))
  parts <- as.data.frame(VarCorr(fit))
  entry(formula, options, fit, table, table[, "df"], parts$vcov[is.na(parts$var2)])
}
# Under ML, nlme would widen the standard errors, which lme4 does not.
by_nlme <- function(formula, options, fit) entry(formula, options, fit, summary(fit, adjustSigma = FALSE)$tTable)
by_gls <- function(formula, options, fit) {
  grid <- emmeans(fit, ~ dose, mode = "satterthwaite", data = d)
  c(by_nlme(formula, options, fit), list(mean_df = summary(grid)$df))
}
by_tmb <- function(formula, family) {
  fit <- glmmTMB(as.formula(formula), d, family = if (family == "poisson") poisson else nbinom2)
  entry(formula, list(family = family), fit, coef(summary(fit))$cond)
}
by_lm <- function(formula) {
  fit <- lm(formula, d)
  entry(formula, list(), fit, coef(summary(fit)), rep(fit$df.residual, fit$rank), sigma(fit)^2)
}
careful <- lmeControl(msMaxIter = 500, msMaxEval = 2000, msTol = 1e-12, tolerance = 1e-10)
nested <- function(...) lme(y ~ dose + x, d, ~ 1 | animal/cell, control = careful, ...)
roger <- list(df = "kenward-roger")
by_sex <- "y ~ sex + x + (0 + dummy(sex, 'F') | animal) + (0 + dummy(sex, 'M') | animal)"
curve <- glmmTMB(y ~ dose + ar1(0 + factor(radius) | animal) + (1 | animal:cell), d, REML = TRUE)
serial <- nested(correlation = corAR1(form = ~ step), weights = varIdent(form = ~ 1 | dose))

models <- list(
  by_lmer("y ~ dose + (1 | animal)"),
  by_lmer("y ~ dose * sex + x + (1 | animal/cell)"),
  by_lmer("y ~ dose * sex + x + (1 | animal/cell)", list(reml = FALSE)),
  by_lmer("y ~ dose + x + (1 | animal) + (1 | batch)"),
  by_lmer("y ~ dose + x + (x | animal)"),
  by_lmer("y ~ dose + x + (x || animal)"),
  by_lmer("y ~ x + step + (x + step | animal) + (1 | animal:cell) + (1 | batch)"),
  by_lmer("y ~ dose * factor(radius) + (1 | animal/cell) + (1 | animal:radius)"),
  by_lmer("log10(size) ~ poly(radius, 2) + scale(x) + I(x^2) + (1 | animal)"),
  by_lmer("y ~ 0 + dose + dose:x + offset(step/5) + (1 | animal)"),
  by_lmer("y ~ (dose + sex + x)^2 - sex:x + (1 | animal)"),
  by_lmer("y ~ sex/dose + I(x > 2) + (1 | animal)"),
  by_lmer("noise ~ dose + (1 | animal/cell) + (1 | batch)"),
  by_lmer("noise ~ dose + x + (x | animal)"),
  by_lmer("y ~ sex + x + diag(0 + sex | animal)", as = by_sex),
  by_lmer("y ~ sex + x + diag(0 + sex | animal)", roger, as = by_sex),
  by_lmer("y ~ dose * sex + x + (x | animal) + (1 | batch)", roger),
  by_lmer("noise ~ dose + (1 | animal/cell)", roger),
  by_nlme("y ~ dose + x + (1 | animal/cell)", list(variance_by = "dose"), nested(weights = varIdent(form = ~ 1 | dose))),
  by_nlme("y ~ dose + x + (1 | animal/cell)", list(variance_by = "radius"), nested(weights = varIdent(form = ~ 1 | radius))),
  by_nlme("y ~ dose + x + (1 | animal/cell)", list(ar1 = "radius"), nested(correlation = corAR1(form = ~ step))),
  by_nlme("y ~ dose + x + (1 | animal/cell)", list(ar1 = "step", reml = FALSE),
          nested(correlation = corAR1(form = ~ step), method = "ML")),
  by_nlme("y ~ dose + x + (1 | animal/cell)", list(ar1 = "radius", variance_by = "dose"), serial),
  by_nlme("y ~ dose + (1 | animal)", list(unstructured = "radius", within = "animal:cell"),
          lme(y ~ dose, d, ~ 1 | animal, corSymm(form = ~ step | animal/cell), varIdent(form = ~ 1 | step), control = careful)),
  by_nlme("y ~ dose", list(ar1 = "step", within = "animal:cell"), gls(y ~ dose, d, corAR1(form = ~ step | unit))),
  by_gls("y ~ dose + x", list(variance_by = "dose"), gls(y ~ dose + x, d, weights = varIdent(form = ~ 1 | dose))),
  by_tmb("n ~ dose + x + (1 | animal/cell)", "poisson"),
  by_tmb("n ~ dose + x + offset(log(step)) + (1 | animal) + (1 | batch)", "negative-binomial"),
  by_tmb("n ~ x + (x | animal)", "poisson"),
  by_tmb("n ~ dose + ar1(0 + factor(radius) | animal)", "poisson"),
  by_tmb("n ~ dose + x", "negative-binomial"),
  by_lm("log(size) ~ dose * sex + x"),
  by_lm("y ~ relevel(dose, ref = \"low\") + poly(x, 2, raw = TRUE)")
)

# Everything else is asked of a few fits.
formula <- "log(size) ~ dose * sex + x + (x | animal)"
fit <- mixed(formula)
t_table <- function(table) named(table, estimate = "Estimate", se = "Std. Error", df = "df", p = "Pr(>|t|)")
f_table <- function(table) named(table, num_df = "NumDF", den_df = "DenDF", statistic = "F value", p = "Pr(>F)")
interval <- function(grid, ...) {
  table <- summary(grid, infer = TRUE, ...)
  named(table, estimate = attr(table, "estName"), se = "SE", df = "df", lower = "lower.CL", upper = "upper.CL", p = "p.value")
}
means <- suppressMessages(emmeans(fit, ~ dose))
pairs_of <- function(grid, adjust) interval(contrast(grid, list(a = c(-1, 1, 0), b = c(-1, 0, 1), c = c(0, -1, 1))), adjust = adjust)
all_pairs <- function(grid, ...) interval(contrast(grid, "revpairwise"), ...)
doses <- rbind(c(0, 1, 0, 0, 0, 0, 0), c(0, 0, 1, 0, 0, 0, 0))
effects <- as.data.frame(ranef(fit))
new <- data.frame(dose = c("low", "high"), sex = c("F", "M"), x = c(0.5, 3), animal = c("a2", "stranger"))
small <- mixed("log(size) ~ sex + x + (x | animal)")
intercepts <- mixed("log(size) ~ dose * sex + x + (1 | animal)")
weak <- mixed("noise ~ x + (1 | batch:dose)")
regression <- lm(y ~ dose + x, d)
# Fresh fits: the refits of bootMer (lme4 1.1.31) give other REML variances than lmer does on the same draw.
draws <- t(sapply(simulate(intercepts, 2500), function(drawn) {
  m <- lme4::lmer(drawn ~ dose * sex + x + (1 | animal), cbind(d, drawn), control = tight)
  c(fixef(m), VarCorr(m)$animal, sigma(m)^2)
}))
# In a series with gaps, nlme's normalised residuals and emmeans' df do not follow the fitted correlation.
# Nor do its df when AR(1) and unequal variances are combined; test_against_dense.py covers both cases.
whole <- droplevels(d[ave(d$step, d$unit, FUN = length) == 5, ])
unbroken <- gls(y ~ dose, whole, corAR1(form = ~ step | unit), varIdent(form = ~ 1 | sex))
counts <- glmmTMB(n ~ dose + x + (1 | animal), d, family = nbinom2)
standardised <- resid(fit, scaled = TRUE)
separate <- lapply(split(d, d$animal), function(rows) lm(log(size) ~ x, rows))

results <- list(
  models = models,
  formula = formula,
  anova = f_table(anova(fit)),
  anova_roger = f_table(anova(fit, ddf = "Kenward-Roger")),
  joint = f_table(contestMD(fit, doses)),
  against_one = t_table(contest1D(fit, c(0, 1, -0.5, 0, 0, 0, 0), rhs = 1)),
  containment = named(summary(nested())$tTable[-1, ], df = "DF", p = "p-value"),
  means = interval(means)[-6],
  means_at = interval(emmeans(fit, ~ dose | sex, at = list(x = 1)))[-6],
  means_raw = named(summary(means, type = "response"), response = "response", response_lower = "lower.CL", response_upper = "upper.CL"),
  ratios = named(confint(contrast(means, "revpairwise"), type = "response"), ratio = "ratio", ratio_lower = "lower.CL", ratio_upper = "upper.CL"),
  comparisons = list(tukey = all_pairs(means, adjust = "tukey"), scheffe = all_pairs(means, adjust = "scheffe"),
                     bonferroni = pairs_of(means, "bonferroni"), none = pairs_of(means, "none")),
  tukey_by_sex = all_pairs(emmeans(fit, ~ dose | sex)),
  dunnett = interval(contrast(emmeans(regression, ~ dose), "trt.vs.ctrl", ref = 3), adjust = "mvt"),
  correlation = attr(VarCorr(fit)$animal, "correlation")[1, 2],
  random_effects = c(list(level = as.character(effects$grp), term = as.character(effects$term)),
                     named(effects, estimate = "condval", conditional_sd = "condsd")),
  predicted = unname(predict(fit, new, allow.new.levels = TRUE)),
  predicted_population = unname(predict(fit, new, re.form = NA)),
  regression = list(
    predicted = named(predict(regression, new, interval = "prediction"), estimate = "fit", prediction_lower = "lwr", prediction_upper = "upr"),
    f = unlist(anova(lm(y ~ x, d), regression)[2, c("F", "Pr(>F)")]), adjusted = summary(regression)$adj.r.squared,
    cooks = unname(cooks.distance(regression))),
  criteria = list(aic = AIC(fit), bic = BIC(fit)),
  ratio_fixed = unlist(suppressMessages(anova(small, fit))[2, c("Chisq", "Df", "Pr(>Chisq)")]),
  ratio_slope = unlist(anova(intercepts, fit, refit = FALSE)[2, c("Chisq", "Df")]),
  exact_variance = with(exactRLRT(weak, nsim = 200000), c(unname(statistic), p.value)),
  bootstrap_test = summary(pbkrtest::PBmodcomp(mixed("y ~ dose + (1 | animal)", REML = FALSE),
                                               mixed("y ~ 1 + (1 | animal)", REML = FALSE), nsim = 3000, cl = 1))$test["PBtest", "p.value"],
  bootstrap = list(se = unname(apply(draws, 2, sd)), lower = unname(apply(draws, 2, quantile, 0.025)),
                   upper = unname(apply(draws, 2, quantile, 0.975))),
  residuals = list(conditional = unname(resid(fit)), marginal = unname(log(d$size) - predict(fit, re.form = NA)),
                   standardised = unname(standardised), least_squares = unname(unsplit(lapply(separate, resid), d$animal)),
                   semi_standardised = unname(unsplit(lapply(separate, function(m) rstandard(m) * sigma(m)), d$animal))),
  leverage = unname(hatvalues(fit)),
  normality = c(unname(unlist(shapiro.test(standardised)[1:2])), unname(unlist(ks.test(scale(standardised), "pnorm")[1:2]))),
  quantiles = sort(qqnorm(standardised, plot.it = FALSE)$x),
  animal_cooks = as.list(setNames(as.vector(cooks.distance(influence(intercepts, "animal"))), unique(d$animal))),
  serial = list(rho = unname(coef(unbroken$modelStruct$corStruct, unconstrained = FALSE)),
                standardised = as.vector(resid(unbroken, type = "normalized")),
                df = summary(emmeans(update(unbroken, weights = NULL), ~ dose, mode = "satterthwaite", data = whole))$df),
  curve = list(loglik = as.numeric(logLik(curve)), estimate = unname(fixef(curve)$cond),
               variance = VarCorr(curve)$cond$animal[1, 1], rho = attr(VarCorr(curve)$cond$animal, "correlation")[1, 2]),
  counts = list(theta = sigma(counts), effects = ranef(counts)$cond$animal[, 1], fitted = fitted(counts),
                pearson = unname(resid(counts, "pearson")), p = unname(coef(summary(counts))$cond[, 4])),
  welch = with(t.test(y ~ sex, d), c(unname(parameter), p.value))
)
# One line for each result keeps the file short and its changes readable.
as_json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(8), null = "null")
lines <- c(sprintf('"models": [\n%s\n]', paste(sapply(models, as_json), collapse = ",\n")),
           sprintf('"%s": %s', names(results)[-1], sapply(results[-1], as_json)))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "results.json")
