# Recomputes the analysis plan from the files beside this script: Rscript recompute.R
# Needs base R only. Writes recomputed.csv for each analysis and recomputed_plan.csv for them all,
# and fails if anything differs from what was reported.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
if (length(script) == 1) setwd(dirname(gsub("~+~", " ", script, fixed = TRUE)))
numbers <- c("estimate", "std_error", "lower", "upper")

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
pseudo_outcomes <- function(y, action, P, features, method) {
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

# The effects of actions 1, 2, ... against 0, each cluster's influence on them, and the df.
proximal <- function(rows, action, columns, q, method, family, cluster) {
  link <- make.link(switch(family, linear = "identity", logistic = "logit", "log"))
  features <- as.matrix(rows[columns])
  pseudo <- pseudo_outcomes(rows$outcome, action, rows$probability, features, method)
  y <- pseudo$y
  # Orthonormal features keep the equations well conditioned; `back` undoes that at the end.
  parts <- qr(features, tol = 0)
  Z <- qr.Q(parts)
  to_units <- backsolve(qr.R(parts), diag(ncol(Z)))
  K <- max(action) + 1
  own <- switch(method, adaptive = 1 / sqrt(rows$probability), unweighted = 1, 1 / (K * rows$probability))
  weight <- (if ("span_weight" %in% names(rows)) rows$span_weight else 1) * own
  # Centring the actions at 1/K would change nothing: Z holds S, so X would span the same columns.
  treated <- do.call(cbind, lapply(1:(K - 1), function(k) (action == k) * Z[, 1:q, drop = FALSE]))
  X <- cbind(Z, treated)
  effects <- -(1:ncol(Z))

  # Newton's method on D'(y - m) = 0. G is the derivative of m, and M minus that of the equations.
  theta <- c(link$linkfun(mean(y)), rep(0, ncol(X) - 1)) / Z[1, 1]
  for (iteration in 1:100) {
    if (method == "emee") {
      m <- exp(drop(X %*% theta))
      D <- weight * exp(-drop(treated %*% theta[effects])) * X
      G <- m * X
      M <- crossprod(D, cbind(m * Z, y * treated))
    } else {
      m <- link$linkinv(drop(X %*% theta))
      D <- weight * X
      G <- link$mu.eta(drop(X %*% theta)) * X
      M <- crossprod(D, G)
    }
    step <- drop(solve(M, crossprod(D, y - m)))
    size <- max(abs(X %*% step)) / (if (family == "linear") sd(y) else 1)
    if (size < 1e-9) break
    theta <- theta + if (family == "linear") step else step / max(1, size)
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
  if (method == "unweighted") {  # The textbook covariance has no clusters; a root of it stands in.
    variance <- if (family == "linear") sum((y - m)^2) / (length(y) - length(theta)) else 1
    influence <- chol(variance * solve(M))
    df <- Inf
  } else if (cluster == "row") {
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
  list(beta = drop(back %*% theta[effects]), df = df, standard = standard,
       influence = influence[, effects, drop = FALSE] %*% t(back),
       clusters = if (cluster == "row") rows$number[seq_len(nrow(influence))] else sort(unique(rows$id)))
}

# The same for an outcome that is measured once, at the end.
distal <- function(rows, columns, q) {
  parts <- qr(as.matrix(rows[columns]), tol = 0)
  Z <- qr.Q(parts)
  y <- rows$outcome
  A <- rows$action
  p <- rows$probability_of_treatment
  fitted <- function(i) {
    own <- svd(Z[i, , drop = FALSE])
    inverse <- ifelse(own$d > 1e-10 * own$d[1], 1 / own$d, 0)
    drop(Z %*% own$v %*% (inverse * crossprod(own$u, y[i])))
  }
  psi <- rows$available * (A / p - (1 - A) / (1 - p)) * (y - (1 - p) * fitted(A == 1) - p * fitted(A == 0))
  S <- Z[, 1:q, drop = FALSE]
  back <- backsolve(qr.R(parts)[1:q, 1:q, drop = FALSE], diag(q))
  b <- crossprod(S, psi)
  influence <- rowsum(S * drop(psi - S %*% b), rows$id) %*% t(back)
  list(beta = drop(back %*% b), df = nrow(influence) - q, influence = influence,
       standard = all(sapply(0:1, function(k) qr(Z[A == k, , drop = FALSE])$rank) == ncol(Z)),
       clusters = sort(unique(rows$id)))
}

# The confidence sequence of Waudby-Smith and others (2024), carried over to Student's t.
anytime_multiplier <- function(level, df, progress) {
  a <- -2 * log(1 - level)
  v <- progress * (log(1 + a) + a)
  normal <- sqrt((v + 1) / v * (log(1 + v) + a))
  pmax(normal, -qt(pnorm(-pmin(normal, 37)), df))
}

agrees <- function(estimate, error, df, level, reported, labels, path) {
  anytime <- "progress" %in% names(reported)
  margin <- error * if (anytime) anytime_multiplier(level, df, reported$progress) else qt((1 + level) / 2, df)
  table <- data.frame(reported[labels], estimate = estimate, std_error = error,
                      lower = estimate - margin, upper = estimate + margin,
                      p_value = if (anytime) NA else 2 * pt(-abs(estimate / error), df))
  write.csv(table, path, row.names = FALSE)
  print(table, row.names = FALSE)
  isTRUE(all(abs(as.matrix(table[numbers] - reported[numbers])) < 1e-6 * error))
}

# The same analysis in MRTAnalysis, where it has one. Its controls must include the moderators, and
# its rows must be sorted by participant, as these are.
show_call <- function(folder, rows, columns, q, method, cluster, standard) {
  unlike <- c(
    "it does not offer this method" = !method %in% c("wcls", "emee", "dcee"),
    "it takes two actions" = !"probability_of_treatment" %in% names(rows),
    "it clusters by participant" = cluster != "participant",
    "it has no weights for an outcome that spans later decisions" = "span_weight" %in% names(rows),
    "it needs every outcome, and this analysis weights for missing ones" = anyNA(rows$outcome),
    "its emee takes only outcomes of 0 and 1" = method == "emee" && !all(rows$outcome %in% c(0, 1, NA)),
    "it needs more participants for these controls" = cluster == "participant" && !standard
  )
  if (any(unlike)) {
    return(cat("No call of MRTAnalysis matches: ", paste(names(which(unlike)), collapse = "; "), ".\n", sep = ""))
  }
  formula_of <- function(columns) reformulate(if (length(columns)) columns else "1")
  own <- if (method == "dcee") list(control_reg_method = "lm") else list(numerator_prob = 0.5)
  cat('With library(MRTAnalysis) and rows <- read.csv("', folder, '/rows.csv"), the matching call is:\n', sep = "")
  print(as.call(c(as.name(method), list(
    data = quote(rows), id = "id", outcome = "outcome", treatment = "action",
    rand_prob = "probability_of_treatment", moderator_formula = formula_of(columns[1:q][-1]),
    control_formula = formula_of(columns[-1]), availability = "available"
  ), own)))
}

read <- function(folder, name, ...) read.csv(file.path(folder, name), encoding = "UTF-8", ...)

# An analysis's p-value, and whether its estimates and contrasts are those reported.
recompute <- function(folder, alternative) {
  rows <- read(folder, "rows.csv")
  rows$number <- seq_len(nrow(rows))
  terms <- read(folder, "terms.csv", colClasses = "character")
  reported <- read(folder, "reported.csv", na.strings = character(),
                   colClasses = c(action = "character", term = "character"))
  method <- reported$estimator[1]
  family <- reported$family[1]
  level <- reported$level[1]
  cluster <- reported$cluster[1]
  q <- sum(terms$role == "moderator")
  K <- max(rows$action) + 1
  fits <- if (method == "dcee") {
    list(distal(rows, terms$column, q))
  } else if ("open_1" %in% names(rows)) {  # Each action is compared with the reference where it was open.
    lapply(1:(K - 1), function(k) {
      pair <- rows[rows[[paste0("open_", k)]] == 1 & rows$action %in% c(0, k), ]
      proximal(pair, sign(pair$action), terms$column, q, method, family, cluster)
    })
  } else {
    list(proximal(rows, rows$action, terms$column, q, method, family, cluster))
  }
  beta <- unlist(lapply(fits, function(fit) fit$beta))
  df <- unlist(lapply(fits, function(fit) rep(fit$df, length(fit$beta))))
  influence <- do.call(cbind, lapply(fits, function(fit) {
    placed <- matrix(0, if (cluster == "row") nrow(rows) else max(rows$id), length(fit$beta))
    placed[fit$clusters, ] <- fit$influence
    placed
  }))
  same <- agrees(beta, sqrt(colSums(influence^2)), df, level, reported, c("action", "term"),
                 file.path(folder, "recomputed.csv"))

  if (file.exists(file.path(folder, "contrasts.csv"))) {
    asked <- read(folder, "contrasts.csv", na.strings = character(), colClasses = c(at = "character"))
    signs <- diag(K)[asked$action + 1, -1, drop = FALSE] - diag(K)[asked$versus + 1, -1, drop = FALSE]
    at <- as.matrix(asked[terms$column[1:q]])
    C <- do.call(cbind, lapply(1:(K - 1), function(k) signs[, k] * at))
    least <- apply(signs != 0, 1, function(used) min(df[seq(1, length(df), q)][used]))
    same <- agrees(drop(C %*% beta), sqrt(colSums((influence %*% t(C))^2)), least, level, asked,
                   c("action", "versus", "at"), file.path(folder, "recomputed_contrasts.csv")) && same
  }
  show_call(folder, rows, terms$column, q, reported$method[1], cluster, all(sapply(fits, function(fit) fit$standard)))

  # The Wald test of the moderators' terms, or else of the effects: Hotelling's T2, or chi-squared by row.
  tested <- if (q > 1) (seq_along(beta) - 1) %% q > 0 else rep(TRUE, length(beta))
  k <- sum(tested)
  nu <- min(df)
  if (nu < k || "progress" %in% names(reported)) return(list(p = NA, same = same))
  root <- qr.R(qr(influence[, tested, drop = FALSE], tol = 0))
  wald <- sum(forwardsolve(t(root), beta[tested])^2)
  p <- if (is.infinite(nu)) pchisq(wald, k, lower.tail = FALSE) else {
    pf(wald * (nu - k + 1) / (k * nu), k, nu - k + 1, lower.tail = FALSE)
  }
  if (alternative != "two-sided") {
    p <- if ((beta[length(beta)] > 0) == (alternative == "greater")) p / 2 else 1 - p / 2
  }
  list(p = p, same = same)
}

plan <- read(".", "plan.csv", colClasses = "character", na.strings = character())
reported <- cbind(as.numeric(plan$p_value), as.numeric(plan$adjusted_p_value))
p <- reported[, 1]
same <- rep(TRUE, nrow(plan))
for (i in seq_len(nrow(plan))) {
  cat("\n== ", plan$name[i], " (", plan$role[i], ")\n", sep = "")
  if (plan$folder[i] == "") {
    cat("Not recomputed. ", plan$why_not[i], "\n", sep = "")
  } else {
    found <- recompute(plan$folder[i], plan$alternative[i])
    p[i] <- found$p
    same[i] <- found$same
  }
}

# Holm's method, within each role. An analysis with no p-value counts as 1.
adjusted <- ifelse(plan$adjustment == "none", p, NA)
for (role in c("primary", "secondary")) {
  family <- plan$role == role & plan$adjustment == "holm"
  adjusted[family] <- p.adjust(ifelse(is.na(p), 1, p)[family], "holm")
}
adjusted[is.na(p)] <- NA
whole <- data.frame(plan[c("name", "role")], p_value = p, adjusted_p_value = adjusted)
write.csv(whole, "recomputed_plan.csv", row.names = FALSE)
cat("\n== The plan\n")
print(whole, row.names = FALSE)

found <- cbind(p, adjusted)
close <- ifelse(is.na(found) | is.na(reported), is.na(found) & is.na(reported),
                abs(found - reported) <= 1e-12 + 1e-4 * reported)
same <- same & close[, 1] & close[, 2]
if (!all(same)) stop("This differs from the report: ", paste(plan$name[!same], collapse = ", "))
left <- sum(plan$folder == "")
cat("This agrees with the report.", if (left) paste(left, "could not be recomputed."), "\n")
