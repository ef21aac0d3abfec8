# Recomputes the report's main table from the files beside this script: Rscript recompute.R
# Needs base R only. Writes recomputed.csv, and fails if that differs from reported.csv.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
if (length(script) == 1) setwd(dirname(gsub("~+~", " ", script, fixed = TRUE)))
rows <- read.csv("rows.csv", encoding = "UTF-8")
terms <- read.csv("terms.csv", encoding = "UTF-8", colClasses = "character")
reported <- read.csv("reported.csv", encoding = "UTF-8", na.strings = character(),
                     colClasses = c(action = "character", term = "character"))
method <- reported$method[1]
level <- reported$level[1]
cluster <- reported$cluster[1]
q <- sum(terms$role == "moderator")

# A regression with the penalty |b|^2 / 2, but not on the intercept.
ridge <- function(Z, y, weight, link) {
  link <- make.link(link)
  penalty <- diag(c(0, rep(1, ncol(Z) - 1)), ncol(Z))
  b <- c(link$linkfun(weighted.mean(y, weight)), rep(0, ncol(Z) - 1))
  for (iteration in 1:200) {
    mean <- link$linkinv(drop(Z %*% b))
    slope <- link$mu.eta(drop(Z %*% b))
    H <- crossprod(Z, weight * slope * Z) + penalty
    step <- drop(solve(H, crossprod(Z, weight * (y - mean)) - penalty %*% b))
    size <- max(abs(step)) / (if (link$name == "identity") sd(y) + 1 else 1)
    if (size < 1e-10) return(list(mean = mean, slope = slope, H = H))
    b <- b + if (link$name == "identity") step else step / max(1, size)
  }
  stop("A model for the missing outcomes did not converge.")
}

# m + R (Y - m) / e, and for each model its rows, the derivative of that, its scores and information.
pseudo_outcomes <- function(y, action, P, features) {
  Z <- cbind(1, scale(features[, -1, drop = FALSE]) * sqrt(length(y) / (length(y) - 1)))
  R <- 1 * !is.na(y)
  y[is.na(y)] <- 0
  models <- list()
  for (k in unique(action[R == 0])) {
    i <- action == k
    z <- Z[i, , drop = FALSE]
    r <- R[i]
    e <- ridge(z, r, rep(1, length(r)), "logit")
    m <- ridge(z, y[i], r / P[i], if (method == "emee") "log" else "identity")
    surprise <- r * (y[i] - m$mean)
    y[i] <- m$mean + surprise / e$mean
    models <- c(models, list(
      list(i = i, derivative = -surprise * e$slope / e$mean^2 * z, scores = (r - e$mean) * z, H = e$H),
      list(i = i, derivative = (1 - r / e$mean) * m$slope * z, scores = surprise / P[i] * z, H = m$H)
    ))
  }
  list(y = y, models = models)
}

# The effects of actions 1, 2, ... against action 0, their errors and degrees of freedom.
analyse <- function(rows, action) {
  features <- as.matrix(rows[terms$column])
  pseudo <- pseudo_outcomes(rows$outcome, action, rows$probability, features)
  y <- pseudo$y
  # Orthonormal features keep the equations well conditioned; `back` undoes that at the end.
  parts <- qr(features, tol = 0)
  Z <- qr.Q(parts)
  to_units <- backsolve(qr.R(parts), diag(ncol(Z)))
  K <- max(action) + 1
  weight <- 1 / (K * rows$probability)
  # Centring the actions at 1/K would change nothing: Z holds S, so X would span the same columns.
  treated <- do.call(cbind, lapply(1:(K - 1), function(k) (action == k) * Z[, 1:q, drop = FALSE]))
  X <- cbind(Z, treated)
  effects <- -(1:ncol(Z))

  # Newton's method on D'(y - m) = 0. G is the derivative of m, and M minus that of the equations.
  theta <- c(if (method == "emee") log(mean(y)) else mean(y), rep(0, ncol(X) - 1)) / Z[1, 1]
  for (iteration in 1:100) {
    if (method == "emee") {
      m <- exp(drop(X %*% theta))
      D <- weight * exp(-drop(treated %*% theta[effects])) * X
      G <- m * X
      M <- crossprod(D, cbind(m * Z, y * treated))
    } else {
      m <- drop(X %*% theta)
      D <- weight * X
      G <- X
      M <- crossprod(D, G)
    }
    step <- drop(solve(M, crossprod(D, y - m)))
    size <- max(abs(X %*% step)) / (if (method == "emee") 1 else sd(y))
    if (size < 1e-9) break
    theta <- theta + if (method == "emee") step / max(1, size) else step
  }
  if (size >= 1e-9) stop("The fit did not converge.")

  # Each row's part of the equations, with what it adds through the models for missing outcomes.
  U <- D * (y - m)
  for (model in pseudo$models) {
    through <- solve(model$H, crossprod(model$derivative, D[model$i, , drop = FALSE]))
    U[model$i, ] <- U[model$i, ] + model$scores %*% through
  }

  # Each cluster's influence on theta, with Mancl and DeRouen's correction (by row, that is HC3).
  standard <- FALSE
  if (cluster == "row") {
    direction <- t(solve(M, t(D)))
    plain <- t(solve(M, t(U)))
    spare <- 1 - rowSums(direction * G)
    influence <- plain + direction * rowSums(plain * G) / ifelse(abs(spare) < 1e-9, Inf, spare)
    df <- Inf
  } else {
    groups <- split(seq_along(y), rows$id)
    n <- length(groups)
    df <- max(n - length(theta), min(3, n - ncol(treated)))
    standard <- df == n - length(theta)
    corrected <- method == "emee" || n <= 50
    influence <- t(sapply(groups, function(i) {
      # A pseudo-inverse, since a control may rest on one participant alone.
      parts <- svd(M - corrected * crossprod(D[i, , drop = FALSE], G[i, , drop = FALSE]))
      inverse <- ifelse(parts$d > 1e-9 * parts$d[1], 1 / parts$d, 0)
      if (any(inverse == 0)) standard <<- FALSE
      parts$v %*% (inverse * crossprod(parts$u, colSums(U[i, , drop = FALSE])))
    }))
  }

  back <- diag(K - 1) %x% to_units[1:q, 1:q, drop = FALSE]
  error <- sqrt(colSums((influence[, effects, drop = FALSE] %*% t(back))^2))
  data.frame(estimate = drop(back %*% theta[effects]), error, df, standard)
}

# Where some action was closed at times, each is compared with the reference where it was open.
apart <- "open_1" %in% names(rows)
found <- if (!apart) analyse(rows, rows$action) else do.call(rbind, lapply(1:max(rows$action), function(k) {
  pair <- rows[rows[[paste0("open_", k)]] == 1 & rows$action %in% c(0, k), ]
  analyse(pair, sign(pair$action))
}))

margin <- qt((1 + level) / 2, found$df) * found$error
table <- data.frame(reported[c("action", "term")], estimate = found$estimate,
                    std_error = found$error, lower = found$estimate - margin,
                    upper = found$estimate + margin,
                    p_value = 2 * pt(-abs(found$estimate / found$error), found$df))
write.csv(table, "recomputed.csv", row.names = FALSE)
print(table, row.names = FALSE)

numbers <- c("estimate", "std_error", "lower", "upper")
if (!all(abs(as.matrix(table[numbers] - reported[numbers])) < 1e-6 * found$error)) {
  stop("This differs from the report.")
}
cat("This agrees with the report.\n\n")

# The same analysis in MRTAnalysis, where it has one. Its controls must include the moderators, and
# its rows must be sorted by participant, as these are.
unlike <- c(
  "it takes two actions" = !"probability_of_treatment" %in% names(rows),
  "it clusters by participant" = cluster != "participant",
  "it needs every outcome, and this analysis weights for missing ones" = anyNA(rows$outcome),
  "its emee takes only outcomes of 0 and 1" = method == "emee" && !all(rows$outcome %in% c(0, 1, NA)),
  "it needs more participants for these controls" = cluster == "participant" && !all(found$standard)
)
if (any(unlike)) {
  cat("No call of MRTAnalysis matches: ", paste(names(which(unlike)), collapse = "; "), ".\n", sep = "")
} else {
  formula_of <- function(columns) reformulate(if (length(columns)) columns else "1")
  cat("With library(MRTAnalysis), the matching call is:\n")
  print(call(method, data = quote(rows), id = "id", outcome = "outcome", treatment = "action",
             rand_prob = "probability_of_treatment",
             moderator_formula = formula_of(terms$column[1:q][-1]),
             control_formula = formula_of(terms$column[-1]),
             availability = "available", numerator_prob = 0.5))
}
