# Refits this shollkit {{ version }} run from its CSV files: Rscript refit.R (in RStudio, first set the working directory here).
# The exit status is 1 if any p value is more than 1% from shollkit's.
suppressMessages({library(lme4); library(clubSandwich)})
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
if (length(script)) setwd(dirname(gsub("~+~", " ", script, fixed = TRUE)))
read <- function(file) read.csv(file, colClasses = "character", na.strings = "", check.names = FALSE, encoding = "UTF-8")

# Levels, with the reference first.{{ " A trend's slope is the difference across one unit around its mean." if ran.trend_mean is not none }}
design <- list({% for name, levels in grid.items() %}{{ name }} = {{ levels }}{{ ", " if not loop.last }}{% endfor %})
terms <- setNames(list({{ terms.values() | join(", ") }}), c({{ terms | join(", ") }}))
labels <- function(d) data.frame({% for name, source in columns.items() %}{{ name }} = {{ source }}{{ ", " if not loop.last }}{% endfor %})

{% if ran.model == "two-stage" %}
unit_means <- function(d) do.call(rbind, lapply(split(d, with(d, paste({{ unit }}))), function(own) {
  for (x in c("y"{% for name in averaged %}, "{{ name }}"{% endfor %})) own[[x]] <- mean(own[[x]])
  own[1, ]
}))
rows_of <- function(d, y) unit_means(na.omit(cbind(d, y = y)))
{% else %}
rows_of <- function(d, y) na.omit(cbind(d, y = y))
{% endif %}
{% if ran.random %}
control <- lmerControl(optCtrl = list(xtol_abs = 1e-9, ftol_abs = 1e-12), calc.derivs = FALSE, check.conv.singular = "ignore",
                       check.nobs.vs.nlev = "ignore", check.nobs.vs.nRE = "ignore")
model <- function(d) lmer(y ~ {{ formula }}, d, control = control)
{% else %}
model <- function(d) lm(y ~ {{ formula }}, d)
{% endif %}
{% if ran.pooled %}
robust <- function(d, fit = model(d)) list(fit = fit, vcov = as.matrix(vcov(fit)),  # one spread for all groups, in place of CR2
                                           df = length(unique(with(d, paste({{ cluster }})))) - ncol(vcov(fit)))
{% else %}
robust <- function(d, fit = model(d)) list(fit = fit, vcov = vcovCR(fit, with(d, paste({{ cluster }})), "CR2"))
{% endif %}

{% if ran.level_method == "logarithms" %}
log_link <- function(d) robust(transform(d, y = log(y)))
{% else %}
# A log link by {{ ran.level_method }} quasi-likelihood: refit the linearised areas until the means settle.
log_link <- function(d) {
  area <- d$y
  eta <- predict(glm(y ~ {{ tested }}, quasipoisson, d))
  for (round in 1:100) {
    d$y <- eta + area / exp(eta) - 1
    fit <- model(d)
    step <- predict(fit{{ predicted_from }}) - eta
    if (max(abs(step)) < 1e-5) break
    eta <- eta + 0.8 * step
  }
  robust(d, fit)
}
{% endif %}

# A term's t tests: differences between its levels, averaged over the other factors'.
t_tests <- function(m, term) {
  on_levels <- lapply(rev(names(design)), function(f) {
    n <- length(design[[f]])
    pairs <- t(combn(n, 2, function(two) replace(numeric(n), two, c(-1, 1))))
    if (!f %in% term) t(rep(1 / n, n)) else if (f %in% {{ against_reference }}) pairs[1:(n - 1), ] else pairs
  })
  weights <- Reduce(kronecker, on_levels) %*% model.matrix(~ {{ tested }}, expand.grid(design))
  weights <- weights %*% outer(colnames(weights), colnames(m$vcov), "==")
{% if ran.pooled %}
  data.frame(estimate = weights %*% coef(summary(m$fit))[, 1], se = sqrt(diag(weights %*% m$vcov %*% t(weights))), df = m$df)
{% else %}
  with(linear_contrast(m$fit, m$vcov, weights), data.frame(estimate = Est, se = SE, df = df)[SE > 1e-9, ])
{% endif %}
}
# One p value for a term. Several t tests are combined by Simes's method, which is the least Benjamini-Hochberg q.
test <- function(models, term, single = length(models) == 1 && all(lengths(design[term]) == 2)) {
  each <- do.call(rbind, lapply(models, t_tests, term))
  p <- with(each, 2 * pt(-abs(estimate / se), df))
{% if alternative != "two-sided" %}
  if (single) p <- with(each, pt(estimate / se, df, lower.tail = {{ (alternative == "less") | upper }}))
{% endif %}
  if (!length(p)) data.frame(estimate = NA, se = NA, df = NA, p = NA)
  else cbind(each[if (single) 1 else NA_integer_, ], p = min(p.adjust(p, "BH")))
}

long <- read("profiles.csv")
{% if drops_rings %}
long[tolower(long$ring_outside) %in% c("true", "yes", "y", "1") | long$cut == "True", {{ response }}] <- NA
{% endif %}
key <- with(labels(long), paste({{ cell }}, sep = "\t"))
cells <- labels(long)[!duplicated(key), ]
n <- tapply(as.numeric(long[[{{ response }}]]), list(factor(key, unique(key)), as.numeric(long$radius)), c)
radii <- as.numeric(colnames(n))
steps <- if (length(radii) > 1) diff(radii) else 1
areas <- sweep(n, 2, (c(steps[1], steps) + c(steps, tail(steps, 1)))[seq_along(radii)] / 2, "*")
whole <- radii %in% {{ whole_radii }}
area_to <- function(radius) rowSums(areas[, whole & radii <= radius, drop = FALSE])
measured <- read("details/cell_endpoints.csv")
scales <- setNames(list({{ endpoints.values() | join(", ") }}), c({{ endpoints | join(", ") }}))

tested <- {{ tested_radii }}
models <- c(
  setNames(lapply(tested, function(r) list(robust(rows_of(cells, {{ "identity" if ran.transform == "none" else ran.transform }}(n[, radii == r]))))), tested),
  Map(function(x, f) list(robust(rows_of(labels(measured), f(as.numeric(measured[[x]]))))), names(scales), scales),
  if (any(whole)) list(level = list(log_link(rows_of(cells, area_to(Inf)))),
                       shape = lapply({{ shape_radii }}, function(r) robust(rows_of(cells, area_to(r) / area_to(Inf))))))

theirs <- Map(function(file, x) setNames(read(file)[c("term", x, "p")], c("term", "outcome", "shollkit")),
              c("per_radius.csv", "endpoints.csv", "overall.csv"), c("radius", "endpoint", "test"))
found <- subset(do.call(rbind, unname(theirs)), outcome %in% names(models) & !is.na(shollkit))
found <- cbind(found, do.call(rbind, Map(function(x, term) if (x == "shape") test(models$shape, term, FALSE) else test(models[[x]], term),
                                         found$outcome, terms[found$term])), q = NA)
adjust <- function(rows, method) replace(found$q, rows, ave(found$p[rows], found$term[rows], FUN = function(p) p.adjust(p, method)))
{% if correction %}
found$q <- adjust(found$outcome %in% tested, "{{ correction }}")
{% endif %}
found$q <- adjust(found$outcome %in% names(scales), "{{ list_correction }}")
found$shollkit <- as.numeric(found$shollkit)
print(found[c("term", "outcome", "estimate", "se", "df", "p", "q", "shollkit")], digits = 5, row.names = FALSE, width = 200)
gap <- max(abs(found$p / found$shollkit - 1))
cat(sprintf("%d tests; the largest relative difference from shollkit's p is %.1e\n", nrow(found), gap))
if (!interactive() && !isTRUE(gap < 0.01)) quit(status = 1)
