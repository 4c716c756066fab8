# For each folder named on stdin: solve the problem in it, and print the seconds that took.

if (!suppressMessages(require(glmnet, quietly = TRUE))) quit(status = 1)
glmnet.control(fdev = 0, devmax = 1)  # never stop a path early

read_problem <- function(folder) {
  source <- file(file.path(folder, "problem"), "rb")
  on.exit(close(source))
  take <- function(count) readBin(source, "double", count)
  fields <- c("n", "p", "n_lams", "alpha", "thresh", "family_code", "n_offsets", "n_stored")
  header <- as.list(setNames(take(length(fields)), fields))
  shape <- c(header$n, header$p)
  if (header$n_stored > 0) {
    starts <- take(header$p + 1)
    rows <- take(header$n_stored)
    X <- sparseMatrix(i = rows, p = starts, x = take(header$n_stored), dims = shape, index1 = FALSE)
  } else {
    X <- take(prod(shape))
    dim(X) <- shape
  }
  c(header, list(X = X, y = take(header$n), lams = take(header$n_lams),
                 offset = if (header$n_offsets > 0) take(header$n_offsets),
                 family = c("gaussian", "binomial", "poisson")[header$family_code]))
}

solve_path <- function(problem) {
  run <- function(...) {
    glmnet(problem$X, problem$y, alpha = problem$alpha, lambda = problem$lams,
           family = problem$family, offset = problem$offset, standardize = FALSE, ...)
  }
  if (is.na(problem$thresh)) return(run())
  # glmnet's own rule stops using the Gram matrix at 500 columns, however tall X is.
  updates <- if (problem$n > problem$p || problem$p < 500) "covariance" else "naive"
  run(thresh = problem$thresh, maxit = 1e8, type.gaussian = updates)
}

answer <- function(folder) {
  problem <- read_problem(folder)
  start <- Sys.time()
  fit <- suppressWarnings(solve_path(problem))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(as.vector(rbind(fit$a0, as.matrix(fit$beta))), file.path(folder, "solution"))
  cat(seconds, "\n")
}

requests <- file("stdin", "r")
cat("ready\n")
repeat {
  flush(stdout())
  folder <- readLines(requests, n = 1)
  if (length(folder) == 0) break
  answer(folder)
}
