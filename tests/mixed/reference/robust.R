# clubSandwich's answers for study.csv, written to robust.csv. Run it in this folder. Debian: r-cran-lme4 r-cran-clubsandwich
suppressMessages({library(lme4); library(nlme); library(clubSandwich)})
d <- read.csv("study.csv", stringsAsFactors = TRUE)
tight <- lmerControl(optCtrl = list(xtol_abs = 1e-9, ftol_abs = 1e-12), check.conv.singular = "ignore")
rows <- function(formula, fit, ar1 = "", vcov = vcovCR(fit, type = "CR2")) {
  joint <- Wald_test(fit, constrain_zero(2:3), vcov, test = "HTZ")
  with(coef_test(fit, vcov), data.frame(formula, ar1, estimate = beta, se = SE, df = df_Satt, f = joint$Fstat, den_df = joint$df_denom))
}
mixed <- function(formula) rows(formula, lmer(as.formula(formula), d, control = tight))
plain <- lm(y ~ dose + x, d)
write.csv(rbind(
  mixed("y ~ dose + (1 | animal)"),
  mixed("y ~ dose + sex + x + (1 | animal)"),
  mixed("y ~ dose + x + factor(radius) + (1 | animal/cell) + (1 | animal:radius)"),
  mixed("y ~ dose + x + (x | animal)"),
  rows("y ~ dose + x + (1 | animal/cell)", lme(y ~ dose + x, d, ~ 1 | animal/cell, corAR1(form = ~ step)), "step"),
  rows("y ~ dose + x", plain, vcov = vcovCR(plain, seq_len(nrow(d)), "CR2"))
), "robust.csv", row.names = FALSE)
