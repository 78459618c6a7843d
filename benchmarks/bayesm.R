# Usage: Rscript bayesm.R FOLDER SECONDS
# Runs rmvpGibbs under bayesd's default prior on FOLDER/answers.csv and FOLDER/design.csv, for about
# SECONDS. Writes the identified draws to FOLDER/draws.bin, and prints its CPU time and its BLAS.
library(bayesm)
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[1], name), header = FALSE))
answers <- read("answers.csv")
design <- read("design.csv")
items <- ncol(answers)
coefficients <- items * ncol(design)

data <- list(p = items, y = as.vector(t(answers)), X = kronecker(design, diag(items)))
prior <- list(
  betabar = rep(0, coefficients), A = diag(0.01, coefficients), nu = items + 1, V = diag(items)
)
timed <- function(sweeps) {
  time <- system.time(capture.output(fit <- rmvpGibbs(data, prior, list(R = sweeps, nprint = 0))))
  c(fit, seconds = time[["user.self"]] + time[["sys.self"]])
}

set.seed(1)
pilot <- 100
fit <- timed(ceiling(pilot * as.numeric(arguments[2]) / timed(pilot)$seconds))
draws <- sapply(seq_len(nrow(fit$betadraw)), function(draw) {
  covariance <- matrix(fit$sigmadraw[draw, ], items)
  c(fit$betadraw[draw, ] / sqrt(diag(covariance)), cov2cor(covariance)[lower.tri(covariance)])
})
writeBin(as.vector(draws), file.path(arguments[1], "draws.bin"))
writeLines(c(format(fit$seconds), extSoftVersion()[["BLAS"]]))
