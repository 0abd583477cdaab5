# Writes the two files beside it, against which tests/models/mixture_test.cc checks the mixture
# engine: seeded samples of ln(dwell in seconds), and the best fits to them that mclust finds.
#
#   cd tests/data/mclust && Rscript make.R
suppressMessages(library(mclust))
set.seed(1)

# The weights, medians in seconds and sigmas of each sample's components.
planted <- list(
  one = list(1, 20, 1.1),
  two = list(c(0.6, 0.4), c(12, 90), c(0.7, 0.6)),
  few_accidents = list(c(0.06, 0.5, 0.44), c(1.5, 12, 120), c(0.35, 0.6, 0.6)),
  many_accidents = list(c(0.4, 0.35, 0.25), c(2.4, 15, 110), c(0.35, 0.5, 0.6)),
  overlapping = list(c(0.25, 0.45, 0.3), c(1.8, 7, 60), c(0.4, 0.6, 0.7))
)
draw <- function(parts, count = 400) {
  k <- sample(length(parts[[1]]), count, replace = TRUE, prob = parts[[1]])
  round(rnorm(count, log(parts[[2]][k]), parts[[3]][k]), 3)
}

# The likelihood has no bound as a component narrows onto a few points, so fits with a sigma under
# the test's floor do not count.
best_fit <- function(x, k, starts = 60) {
  if (k == 1) return(Mclust(x, G = 1, verbose = FALSE))
  fits <- lapply(seq_len(starts), function(start) {
    groups <- cut(rank(x, ties.method = "first") / length(x), c(0, sort(runif(k - 1, 0.03, 0.97)), 1))
    meV(x, unmap(groups), control = emControl(tol = 1e-10), warn = FALSE)
  })
  fits <- Filter(function(fit) !is.na(fit$loglik) && min(fit$parameters$variance$sigmasq) >= 0.2^2, fits)
  if (length(fits) > 0) fits[[which.max(sapply(fits, function(fit) fit$loglik))]]
}

samples <- lapply(planted, draw)
rows <- list()
for (name in names(samples)) {
  for (k in seq_along(planted[[name]][[1]])) {
    fit <- best_fit(samples[[name]], k)
    first <- which.min(fit$parameters$mean)
    rows[[length(rows) + 1]] <- data.frame(
      sample = name, k = k, loglik = round(fit$loglik, 4), first_weight = round(fit$parameters$pro[first], 4),
      first_mean = round(fit$parameters$mean[first], 4), first_sigma = round(sqrt(fit$parameters$variance$sigmasq[first]), 4)
    )
  }
}
write.csv(as.data.frame(samples), "samples.csv", row.names = FALSE, quote = FALSE)
write.csv(do.call(rbind, rows), "fits.csv", row.names = FALSE, quote = FALSE)
