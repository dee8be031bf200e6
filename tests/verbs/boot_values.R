# Writes boot_values.json: intervals from R's boot, on boot's own data sets (licence: Unlimited;
# Davison and Hinkley, 1997). Run: Rscript tests/verbs/boot_values.R > tests/verbs/boot_values.json
library(boot)
set.seed(1)
R <- 200000
numbers <- function(x) paste0("[", paste(format(x, digits = 12, trim = TRUE), collapse = ", "), "]")
object <- function(x) paste0("{", paste0('"', names(x), '": ', x, collapse = ", "), "}")

case <- function(data, statistic, f, strata = NULL) {
  groups <- if (is.null(strata)) rep(1, nrow(data)) else data[[strata]]
  fit <- boot(data, f, R, strata = groups)
  L <- empinf(data = data, statistic = f, type = "jack", stype = "i", strata = groups)
  types <- c("norm", "basic", "perc", "bca", if (ncol(fit$t) > 1) "stud")
  ci <- boot.ci(fit, type = types, L = L - ave(L, groups))
  ends <- list(normal = ci$normal[2:3], basic = ci$basic[4:5], percentile = ci$percent[4:5],
               bca = ci$bca[4:5], studentized = ci$student[4:5])
  object(c(data = object(sapply(data, numbers)), statistic = sprintf('"%s"', statistic),
           strata = if (is.null(strata)) "null" else sprintf('"%s"', strata),
           estimate = format(fit$t0[1], digits = 15), standard_error = sd(fit$t[, 1]),
           intervals = object(sapply(Filter(length, ends), numbers))))
}

cases <- c(
  aircondit7 = case(aircondit7, "mean(hours)",
                    function(d, i) c(mean(d$hours[i]), var(d$hours[i]) / length(i))),
  bigcity = case(bigcity, "sum(x) / sum(u)", function(d, i) sum(d$x[i]) / sum(d$u[i])),
  cd4 = case(cd4, "corr(baseline, oneyear)", function(d, i) cor(d$baseline[i], d$oneyear[i])),
  acme = case(acme[, -1], "std(acme)", function(d, i) sd(d$acme[i])),
  gravity = case(transform(gravity, series = as.integer(series)), "mean(g)",
                 function(d, i) mean(d$g[i]), "series")
)
cat("{\n", paste0('"', names(cases), '": ', cases, collapse = ",\n"), "\n}\n", sep = "")
