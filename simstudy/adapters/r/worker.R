# Loads one script and calls its functions, for as long as Python asks. See wire.py for the format.
# It keeps out of the global environment, which is the script's.
local(envir = new.env(parent = baseenv()), {
  input <- file(Sys.getenv("SIMSTUDY_REQUESTS"), "rb", raw = TRUE)
  output <- file(Sys.getenv("SIMSTUDY_REPLIES"), "wb", raw = TRUE)
  options(device = function(...) grDevices::pdf(NULL), keep.source = FALSE)

  # ---- The wire

  receive <- function() {
    head <- readBin(input, 0L, 2L)
    if (length(head) < 2L) quit("no")
    n <- head[2L]
    switch(head[1L],
      NULL,
      as.logical(readBin(input, 0L, n)),
      readBin(input, 0L, n),
      readBin(input, 0, n),
      {
        texts <- vapply(readBin(input, 0L, n), function(m) rawToChar(readBin(input, raw(), m)), "")
        `Encoding<-`(texts, "UTF-8")
      },
      {
        keys <- receive()
        items <- lapply(seq_len(n), function(i) receive())
        if (length(keys)) `names<-`(items, keys) else items
      },
      {
        values <- receive()
        `attributes<-`(values, receive())
      }
    )
  }

  put <- function(x) {
    tag <- match(typeof(x), c("NULL", "logical", "integer", "double", "character", "list"))
    writeBin(c(tag, length(x)), output)
    if (tag == 5L) {
      bytes <- lapply(enc2utf8(x), charToRaw)
      writeBin(unname(lengths(bytes)), output)
      for (each in bytes) writeBin(each, output)
    } else if (tag == 6L) {
      put(as.character(names(x)))
      for (item in x) put(item)
    } else if (tag > 1L) {
      writeBin(as.vector(x), output)
    }
  }

  send <- function(x) {
    put(x)
    flush(output)
  }

  # ---- Loading. Python finds and reads each sourced file, so that it is hashed and can travel.

  run_text <- function(text, name, envir) {
    code <- parse(text = text, srcfile = name, keep.source = FALSE, encoding = "UTF-8")
    invisible(list(value = eval(code, envir)))
  }

  base_source <- base::source
  sourcing <- list(file = "", chdir = FALSE)
  text_of <- function(file) {
    send(list(source = file, folder = getwd(), within = sourcing$file, chdir = sourcing$chdir))
    found <- receive()
    if (!is.null(found$error)) stop(found$error, call. = FALSE)
    found
  }
  own_source <- function(file, local = FALSE, ..., chdir = FALSE) {
    if (!is.environment(local)) local <- if (isTRUE(local)) parent.frame() else globalenv()
    if (missing(file)) return(base_source(local = local, ...))
    if (!is.character(file) || any(startsWith(file, c(R.home(), .libPaths())))) {
      return(base_source(file, local, ..., chdir = chdir))
    }
    found <- text_of(file)
    outer <- sourcing
    on.exit(sourcing <<- outer)
    sourcing <<- list(file = found$path, chdir = chdir)
    run_text(found$text, basename(file), local)
  }
  replace_in_base <- function(name, value) {
    unlockBinding(name, baseenv())
    assign(name, value, baseenv())
    lockBinding(name, baseenv())
  }
  replace_in_base("source", own_source)

  # ---- The files that a request opens. Python records their digests.

  base_file_info <- base::file.info
  get_stamp <- function(path) unlist(base_file_info(path, extra_cols = FALSE)[c("size", "mtime")])
  opened <- new.env()
  record_open <- function(paths, mode = "r") {
    if (!is.character(paths) || length(paths) != 1L || is.na(paths) || !nzchar(paths)) return()
    path <- path.expand(paths)
    if (any(startsWith(path, paste0(c(R.home(), .libPaths(), tempdir()), "/")))) return()
    if (!startsWith(path, "/")) path <- paste0(getwd(), "/", path)
    if (any(grepl("[wa+]", mode))) {
      opened[[path]] <- "written"
    } else if (is.null(opened[[path]])) {
      opened[[path]] <- get_stamp(path)
    }
  }
  # A connection may get its mode later, so a file that changed during the request was written.
  take_opened <- function() {
    paths <- as.character(names(opened))
    is_read <- vapply(paths, function(path) identical(opened[[path]], get_stamp(path)), NA)
    rm(list = paths, envir = opened)
    list(read = paths[is_read], written = paths[!is_read])
  }
  instrument <- function(name, ...) {
    f <- get(name, baseenv())
    body(f) <- call("{", as.call(list(record_open, ...)), body(f))
    replace_in_base(name, f)
  }
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    instrument(name, quote(description), quote(open))
  }
  instrument("dyn.load", quote(x))
  # Readers written in C, such as fread and readr's, first pass their path to one of these.
  instrument("normalizePath", quote(path))
  instrument("file.info", quote(c(...)))

  refusal <- function(kind) function(...) stop(errorCondition(paste0(...), class = kind))
  attach(name = "simstudy", warn.conflicts = FALSE, list(
    sys.source = function(file, envir = baseenv(), chdir = FALSE, ...) {
      own_source(file, envir, chdir = chdir)
    },
    not_applicable = refusal("not_applicable"),
    undefined = refusal("undefined")
  ))

  # The first arguments, where they are written out, of the calls in `code` to any of `callees`.
  named_in <- function(code, callees) {
    if (!is.call(code) && !is.pairlist(code)) return(character())
    parts <- as.list(code)
    is_one <- is.call(code) && length(parts) > 1L && is.name(parts[[1L]]) &&
      as.character(parts[[1L]]) %in% callees
    by_name <- is_one && as.character(parts[[1L]]) %in% c("::", ":::", "library", "require")
    own <- if (is_one && (is.character(parts[[2L]]) || by_name && is.name(parts[[2L]]))) {
      as.character(parts[[2L]])
    }
    c(own, unlist(lapply(parts, named_in, callees)))
  }
  named_by <- function(code, callees) unique(unlist(lapply(code, named_in, callees)))

  default_of <- function(arguments, i) {
    if (identical(arguments[[i]], quote(expr = ))) return(list(kind = "required"))
    value <- arguments[[i]]
    is_negative <- is.call(value) && length(value) == 2L && identical(value[[1L]], quote(`-`))
    if (is_negative && is.numeric(value[[2L]])) value <- -value[[2L]]
    is_plain <- is.null(value) || length(value) == 1L && (
      is.character(value) && !is.na(value) ||
        (is.numeric(value) || is.logical(value)) && is.finite(value)
    )
    if (is_plain) list(kind = "plain", value = value) else list(kind = "computed")
  }

  load_script <- function(request) {
    set.seed(0L, "Mersenne-Twister", "Inversion", "Rejection")
    suppressPackageStartupMessages(run_text(request$text, request$name, globalenv()))
    functions <- Filter(function(f) typeof(f) == "closure", as.list(globalenv(), sorted = TRUE))
    # What its functions will load only when they run is part of the script too.
    code <- c(lapply(functions, body), lapply(functions, formals))
    top <- as.list(parse(text = request$text, encoding = "UTF-8"))
    files <- unseen <- named_by(code, c("source", "sys.source"))
    while (length(unseen)) {
      texts <- lapply(unseen, function(file) tryCatch(text_of(file)$text, error = function(e) ""))
      code <- c(code, as.list(parse(text = unlist(texts), encoding = "UTF-8")))
      unseen <- setdiff(named_by(code, c("source", "sys.source")), files)
      files <- c(files, unseen)
    }
    loaders <- c("::", ":::", "library", "require", "requireNamespace", "loadNamespace")
    loads <- function(name) suppressPackageStartupMessages(requireNamespace(name, quietly = TRUE))
    absent <- Filter(Negate(loads), as.character(named_by(c(code, top), loaders)))
    of_r <- function(name) identical(utils::packageDescription(name)$Priority, "base")
    packages <- sort(Filter(Negate(of_r), loadedNamespaces()))
    list(
      absent = absent,
      r = as.character(getRversion()),
      packages = sapply(packages, function(p) unname(getNamespaceVersion(p)), simplify = FALSE),
      functions = lapply(functions, function(f) {
        arguments <- formals(f)
        list(
          arguments = `names<-`(lapply(seq_along(arguments), default_of, arguments = arguments),
                                names(arguments)),
          absent = intersect(absent, named_in(body(f), loaders)),
          calls = intersect(all.names(body(f)), names(functions))
        )
      })
    )
  }

  # ---- What a function returns, as plain vectors

  numbers <- function(x) if (is.numeric(x)) as.double(x)
  part <- function(x, ...) {
    for (name in c(...)) if (is.list(x) && !is.null(x[[name]])) return(x[[name]])
    NULL
  }
  described <- function(x) if (is.null(x)) "NULL" else paste("a", class(x)[1L])

  as_labels <- function(labels) {
    if (is.factor(labels) || is.character(labels) || is.logical(labels)) {
      text <- as.character(labels)
      are_whole <- all(grepl("^[0-9]+$", text) | is.na(text))
      labels <- if (are_whole) as.double(text) else match(text, unique(text[!is.na(text)]))
    }
    if (!is.numeric(labels) || NCOL(labels) > 1L) {
      stop("expected labels, but got ", described(labels))
    }
    as.double(labels)
  }

  is_category <- function(v) is.factor(v) || is.character(v)
  as_records <- function(x) {
    columns <- lapply(unname(as.list(x)), function(v) {
      if (NCOL(v) > 1L || !(is_category(v) || is.numeric(v) || is.logical(v))) {
        stop("expected columns of numbers or factors, but got ", described(v), call. = FALSE)
      }
      # By bytes, so that the order of the levels is the same in every locale.
      if (is.character(v)) factor(v, sort(unique(enc2utf8(v)), method = "radix")) else v
    })
    kind <- function(v) if (is.ordered(v)) "ordered" else if (is.factor(v)) "nominal" else "numeric"
    list(
      x = unlist(lapply(columns, function(v) as.double(v) - is.factor(v))),
      columns = ncol(x), names = names(x), kinds = vapply(columns, kind, ""),
      levels = lapply(columns, function(v) as.character(levels(v)))
    )
  }

  as_data <- function(x) {
    if (inherits(x, "dist")) return(list(d = as.double(x)))
    if (is.data.frame(x) && (anyNA(x) || any(vapply(x, is_category, NA)))) return(as_records(x))
    if (is.data.frame(x) || is.atomic(x) && !is.null(x)) x <- as.matrix(x)
    if (!is.numeric(x)) stop("expected a numeric matrix or a dist, but got ", described(x))
    list(x = as.double(x), columns = ncol(x), names = colnames(x))
  }

  as_clusters <- function(found) {
    if (is.null(found)) undefined("it returned NULL")
    if (inherits(found, c("twins", "dendrogram"))) found <- stats::as.hclust(found)
    if (inherits(found, "hclust")) {
      return(list(merge = as.integer(found$merge), height = as.double(found$height)))
    }
    if (!is.list(found)) return(list(labels = as_labels(found)))
    labels <- part(found, "cluster", "clustering", "classification", "labels")
    if (is.null(labels)) stop("it returned a list without `cluster`")
    variables <- part(found, "variables")
    result <- list(
      labels = as_labels(labels),
      loglik = numbers(part(found, "loglik")),
      df = numbers(part(found, "df")),
      memberships = numbers(part(found, "z", "membership")),
      variables = if (is.logical(variables)) as.double(which(variables)) else numbers(variables),
      variable_names = if (is.character(variables)) variables
    )
    if (inherits(found, "kmeans")) result$within_ss <- numbers(found$tot.withinss)
    if (inherits(found, "pam")) result$medoids <- as.double(found$id.med)
    if (inherits(found, "Mclust")) {
      variance <- found$parameters$variance
      result$means <- as.double(found$parameters$mean)
      result$weights <- as.double(found$parameters$pro)
      result$covariances <- as.double(
        if (found$d == 1L) rep_len(variance$sigmasq, found$G) else variance$sigma
      )
      result$fitted_to <- as.double(found$data[1L, ])
      result$has_noise_component <- !is.null(found$parameters$Vinv)
    }
    result
  }
  undefined <- refusal("undefined")

  converters <- list(
    clusters = as_clusters,
    data = as_data,
    sample = function(found) {
      is_pair <- is.list(found) && !is.data.frame(found)
      x <- if (is_pair) part(found, "x", "X", "d") else found
      labels <- if (is_pair) part(found, "labels", "cluster")
      if (is_pair && (is.null(x) || is.null(labels))) stop("expected list(x = , labels = )")
      c(as_data(x), list(labels = if (is_pair) as_labels(labels)))
    },
    number = function(found) {
      if (length(found) != 1L || !(is.numeric(found) || is.logical(found))) {
        stop("expected one number, but got ", described(found), " of length ", length(found))
      }
      as.double(found)
    }
  )

  call_function <- function(request) {
    # By name, or each error message and `match.call` would hold the whole data set.
    symbols <- sapply(names(request$arguments), as.name, simplify = FALSE)
    frame <- list2env(request$arguments, parent = globalenv())
    assign(".Random.seed", request$seed, globalenv())
    found <- eval(as.call(c(as.name(request$call), symbols)), frame)
    converters[[request$wanted]](found)
  }

  repeat {
    request <- receive()
    heard <- character()
    reply <- tryCatch(
      withCallingHandlers(
        list(value = if (is.null(request$call)) load_script(request) else call_function(request)),
        warning = function(w) {
          if (length(heard) < 10L) heard <<- union(heard, conditionMessage(w))
          tryInvokeRestart("muffleWarning")
        }
      ),
      error = function(e) {
        call <- conditionCall(e)
        where <- if (is.call(call)) deparse(call[[1L]], nlines = 1L)
        ours <- c("eval", "as_labels", "as_data", "parse", "converters[[request$wanted]]")
        list(error = conditionMessage(e), class = class(e), where = setdiff(where, ours))
      }
    )
    state <- globalenv()$.Random.seed
    send(c(reply, list(
      warnings = heard,
      opened = take_opened(),
      seconds = sum(proc.time()[-3L], na.rm = TRUE),
      stream = as.integer(state[3:6])
    )))
  }
})
