# The paper's threshold by mclust. Each line of the file is one ad's values of ln(dwell in seconds).
suppressMessages(library(mclust))
arguments <- commandArgs(trailingOnly = TRUE)
ads <- lapply(strsplit(readLines(arguments[1]), " ", fixed = TRUE), as.numeric)

vote <- function(x) {
  bic <- mclustBIC(x, G = 1:3, modelNames = "V", verbose = FALSE)
  aic <- bic[, 1] + (3 * 1:3 - 1) * (log(length(x)) - 2)
  if (which.max(aic) < 3) return(NA)
  exp(min(summary(bic, x, G = 3)$parameters$mean))
}
votes <- unlist(parallel::mclapply(ads, vote, mc.cores = as.integer(arguments[2])))
cat(1000 * median(votes[votes <= 5], na.rm = TRUE))
