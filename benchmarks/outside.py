"""glmGamPoi, a peer that runs in R. It times itself, so R's start is not counted."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from timing import Unavailable

# `work()` is repeated for half a second, as R's clock counts whole milliseconds.
R_TIMING = """
runs <- 0
start <- proc.time()
repeat {
    result <- work()
    runs <- runs + 1
    seconds <- sum((proc.time() - start)[c("user.self", "sys.self")])
    if (seconds > 0.5) break
}
cat(sprintf("%.17g", c(seconds / runs, answer(result))), sep = "\\n")
"""

GLM_GP = """
counts <- matrix(readBin("counts", "double", file.size("counts") / 8), ncol = nrow(rows))
rows$type <- factor(rows$type)
fit <- function(counts) glm_gp(
    counts, if (nlevels(rows$type) > 1) ~ 0 + type else ~ 1, col_data = rows, size_factors = rows$depth,
    overdispersion_shrinkage = FALSE, do_cox_reid_adjustment = FALSE, on_disk = FALSE
)
work <- function() fit(counts)
answer <- function(found) c(found$overdispersions, t(found$Beta))
invisible(fit(counts[1:2, ]))
"""


def _r(library, script, rows, counts=None):
    """The seconds that the script's `work` takes, and the numbers of its `answer`."""
    if not shutil.which("Rscript"):
        raise Unavailable("R is not installed")
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(rows).to_csv(Path(folder) / "rows.csv", index=False)
        if counts is not None:
            counts.T.astype(float).tofile(Path(folder) / "counts")
        opening = f"if (!require({library}, quietly = TRUE)) quit(status = 77)\nrows <- read.csv('rows.csv')"
        (Path(folder) / "peer.R").write_text(opening + script + R_TIMING)
        done = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True)
    if done.returncode == 77:
        raise Unavailable(f"R has no package {library}")
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, *answer = pd.to_numeric(done.stdout.split(), errors="coerce")
    return seconds, np.array(answer)


def glm_gp(counts, depth, cell_type):
    """Seconds, each gene's 1/alpha, and its mean in each cell. `counts` has a row for each gene."""
    codes = pd.factorize(cell_type)[0]
    depth = depth / np.exp(np.log(depth).mean())  # glmGamPoi expects size factors near one
    seconds, answer = _r("glmGamPoi", GLM_GP, {"depth": depth, "type": codes}, counts)
    phi, log_mean = answer[: len(counts)], answer[len(counts) :].reshape(len(counts), -1)
    return seconds, phi, np.exp(log_mean)[:, codes] * depth
