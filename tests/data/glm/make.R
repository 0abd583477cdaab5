# Draws a table of hides, and records what R's glm and step make of it, for regression_test.cc.
# Run it in this folder: Rscript make.R. R 4 gives the same table on any machine.
set.seed(14)
table <- expand.grid(age = c("young", "adult", "middle", "old"), format = c("image", "text", "video"),
                     topic = c("cars", "dating", "food"))
# One pair of levels never occurs, so that an interaction has a column that cannot be estimated.
table <- subset(table, !(format == "text" & topic == "food"))
score <- with(table, -6.5 + c(0.6, 0.2, -0.1, -0.5)[age] + c(0, -0.3, 0.3)[format] +
                c(0, 0.7, -0.2)[topic] + 0.5 * (age == "old" & topic == "dating"))
table$trials <- round(rlnorm(nrow(table), 10, 0.8))
table$successes <- rbinom(nrow(table), table$trials, plogis(score))

fit <- function(terms) {
  glm(as.formula(paste("cbind(successes, trials - successes) ~", terms)), binomial, table,
      control = glm.control(epsilon = 1e-11))
}
everything <- "age+format+topic+age:format+age:topic+format:topic"
models <- coefficients <- NULL
for (terms in c("1", "age", "topic", "age+format+topic", "age+topic+age:topic", everything)) {
  model <- fit(terms)
  models <- rbind(models, data.frame(data = "hides", model = terms, deviance = deviance(model),
                                     aic = AIC(model), df = df.residual(model)))
  estimates <- coef(summary(model))
  coefficients <- rbind(coefficients, data.frame(data = "hides", model = terms, term = rownames(estimates),
                                                 estimate = estimates[, 1], se = estimates[, 2]))
}
forward <- step(fit("1"), as.formula(paste("~", everything)), direction = "forward", trace = 0)

save <- function(rows, name) write.csv(rows, name, quote = FALSE, row.names = FALSE)
save(table, "hides.csv")
save(models, "glm_models.csv")
save(coefficients, "glm_coefficients.csv")
save(data.frame(term = sub("+ ", "", forward$anova$Step[-1], fixed = TRUE)), "forward_path.csv")
