# Writes one log as each statistics package keeps it, into the working directory.
library(haven)
set.seed(1)
n <- 60
plain <- data.frame(
  participant = rep(c("José", "P02", "P10"), each = 20),
  decision = rep(1:20, 3),
  time = as.POSIXct("2026-01-13 08:05:30", tz = "UTC") + 25200 * seq_len(n),
  date = as.Date("2026-01-13") + seq_len(n),
  available = rbinom(n, 1, 0.8),
  prob = 0.4,
  action = rbinom(n, 1, 0.4),
  outcome = replace(sample(1:5, n, TRUE), c(3, 7), NA),
  place = sample(1:3, n, TRUE)
)
write.csv(plain, "log.csv", row.names = FALSE, na = "", fileEncoding = "UTF-8")

likert <- c(never = 1, rarely = 2, sometimes = 3, often = 4, always = 5)
places <- c(home = 1, work = 2, out = 3)
coded <- transform(
  plain,
  action = labelled(action, c(control = 0, prompt = 1)),
  place = labelled(place, places)
)
spss <- coded
spss$outcome <- labelled_spss(
  replace(plain$outcome, c(3, 7), c(99, -8)), c(likert, skipped = 99),
  na_values = 99, na_range = c(-9, -1)
)
write_sav(spss, "log.sav")
write_sav(spss, "log.zsav", compress = "zsav")
saveRDS(spss, "labelled.rds")

stata <- coded
stata$outcome <- labelled(replace(as.double(plain$outcome), 3, tagged_na("a")), likert)
attr(stata$date, "format.stata") <- "%tdDD/NN/CCYY"
attr(stata$time, "format.stata") <- "%tcCCYY-NN-DD_HH:MM:SS"
write_dta(stata, "log.dta")
write_dta(stata, "old.dta", version = 12)
write_xpt(plain, "log.xpt")
suppressWarnings(write_sas(plain, "log.sas7bdat"))

factors <- transform(
  plain,
  participant = factor(participant),
  action = factor(action),
  available = factor(available, labels = c("no", "yes"))
)
write_sav(factors, "factors.sav")
write_dta(factors, "factors.dta")
saveRDS(factors, "factors.rds", compress = "xz")
saveRDS(tibble::as_tibble(transform(plain, available = available == 1)), "tibble.rds", version = 2)
saveRDS(data.table::as.data.table(plain), "table.rds", compress = FALSE)
saveRDS(plain, "text.rds", ascii = TRUE)
helper <- function(x) x + 1
save(helper, plain, n, file = "log.RData", compress = "bzip2")
save(plain, coded, file = "two.RData")

odd <- data.frame(a = c(NA, "NA"), flag = c(TRUE, NA), level = factor(c(NA, "b")))
odd$long <- bit64::as.integer64(c("9007199254740993", NA))
odd$clock <- hms::as_hms(c("14:05:00", NA))
odd$day <- as.Date(c(NA, "2026-01-31"))
odd$boxes <- list(c(1, 3), NULL)
odd$z <- scale(c(1, 3), scale = FALSE)
saveRDS(odd, "odd.rds")
odd$inner <- data.frame(p = 1:2, q = 3:4)
saveRDS(odd, "nested.rds")
saveRDS(data.frame(id = "Jos\xe9"), "windows.rds")
saveRDS(1:3, "vector.rds")
saveRDS(list2DF(list(a = 1:1e9)), "sequence.rds")
saveRDS(data.frame(a = factor(rep(strrep("x", 9e4), 1e4))), "repeated.rds")
