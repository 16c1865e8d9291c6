"""The papers that the methods text may cite: each citation, and its entry in the list."""

REFERENCES = {
    "Bell and McCaffrey, 2002": "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
    "with multi-stage samples. Survey Methodology 28, 169–181.",
    "Benjamini and Hochberg, 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical "
    "and powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, 289–300.",
    "Benjamini and Yekutieli, 2001": "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in "
    "multiple testing under dependency. Annals of Statistics 29, 1165–1188.",
    "Breslow and Clayton, 1993": "Breslow NE, Clayton DG (1993). Approximate inference in generalized linear mixed "
    "models. Journal of the American Statistical Association 88, 9–25.",
    "Holm, 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics 6, 65–70.",
    "Hyvärinen, 1999": "Hyvärinen A (1999). Fast and robust fixed-point algorithms for independent component analysis. "
    "IEEE Transactions on Neural Networks 10, 626–634.",
    "Liang and Zeger, 1986": "Liang KY, Zeger SL (1986). Longitudinal data analysis using generalized linear models. "
    "Biometrika 73, 13–22.",
    "McIntosh and Lobaugh, 2004": "McIntosh AR, Lobaugh NJ (2004). Partial least squares analysis of neuroimaging "
    "data: applications and advances. NeuroImage 23, S250–S263.",
    "Nichols and Holmes, 2002": "Nichols TE, Holmes AP (2002). Nonparametric permutation tests for functional "
    "neuroimaging: a primer with examples. Human Brain Mapping 15, 1–25.",
    "Pustejovsky and Tipton, 2018": "Pustejovsky JE, Tipton E (2018). Small-sample methods for cluster-robust variance "
    "estimation and hypothesis testing in fixed effects models. Journal of Business and Economic Statistics 36, "
    "672–683.",
    "Sholl, 1953": "Sholl DA (1953). Dendritic organization in the neurons of the visual and motor cortices of the "
    "cat. Journal of Anatomy 87, 387–406.",
    "Simes, 1986": "Simes RJ (1986). An improved Bonferroni procedure for multiple tests of significance. Biometrika "
    "73, 751–754.",
    "Telschow and Schwartzman, 2022": "Telschow FJE, Schwartzman A (2022). Simultaneous confidence bands for "
    "functional data using the Gaussian kinematic formula. Journal of Statistical Planning and Inference 216, 70–94.",
    "Wilson et al., 2017": "Wilson MD, Sethi S, Lein PJ, Keil KP (2017). Valid statistical approaches for analyzing "
    "Sholl data: mixed effects versus simple linear models. Journal of Neuroscience Methods 279, 33–43.",
    "Worsley et al., 1996": "Worsley KJ, Marrett S, Neelin P, Vandal AC, Friston KJ, Evans AC (1996). A unified "
    "statistical approach for determining significant signals in images of cerebral activation. Human Brain Mapping "
    "4, 58–73.",
}

# Each correction's name, and its citation if it has one.
CORRECTIONS = {
    "bh": ("the Benjamini–Hochberg procedure", "Benjamini and Hochberg, 1995"),
    "by": ("the Benjamini–Yekutieli procedure", "Benjamini and Yekutieli, 2001"),
    "bonferroni": ("Bonferroni's method", ""),
    "holm": ("Holm's method", "Holm, 1979"),
    "resel": ("Bonferroni's method on resels", "Worsley et al., 1996"),
    "rft": ("random field theory in one dimension", "Worsley et al., 1996"),
    "max": ("a permutation test of the maximum statistic", "Nichols and Holmes, 2002"),
    "cluster": ("a permutation test of cluster mass", "Nichols and Holmes, 2002"),
}
