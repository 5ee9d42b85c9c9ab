"""For each code exercise: inputs to try, the right result, and the results of the classic mistakes.

The inputs are fixed here, so a check says the same on the measured data and on the stand-ins. Every
argument differs between cases, and where size can break an answer, one case is as large as the
lesson's data.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import exp, log, sqrt
from scipy.optimize import minimize_scalar
from scipy.special import chdtr, chdtrc, expit, softmax, stdtrit
from scipy.stats import expon, nbinom, norm, poisson

Answers = Iterator[tuple[Any, str]]  # results, each with RIGHT or with the hint that it earns
RIGHT = "right"


class Exercise(NamedTuple):
    cases: tuple[tuple[Any, ...], ...]
    answers: Callable[..., Answers]


EXERCISES: dict[str, Exercise] = {}


def exercise(number: str, *cases: tuple[Any, ...]) -> Callable[[Callable[..., Answers]], None]:
    """Register a function that takes the student's arguments and yields answers.

    Each case is a tuple of arguments, in which a list stands for an array.
    """
    given = tuple(tuple(np.array(v) if isinstance(v, list) else v for v in case) for case in cases)

    def register(answers: Callable[..., Answers]) -> None:
        EXERCISES[number] = Exercise(given, answers)

    return register


_COUNTS, _MORE = np.array([12, 3, 0, 25, 5, 8, 3]), np.array([9, 2, 30, 4, 1, 2])
# For a mean or a variance: given NumPy's integers, the statistics module rounds its results down.
_FLOATS, _MORE_FLOATS = 1.0 * _COUNTS, 1.0 * _MORE
_LENGTHS, _MANY_LENGTHS = [21.0, 26, 27, 33, 38], np.linspace(20, 50, 700)
_LOGS = "A product of many numbers overflows or underflows. Add their logs."
_UNDERFLOW = "exp(−AIC/2) underflows to 0. Subtract the smallest AIC first."
_LAST_SHARE = "The shares add up to one, so the last of them is not free."
_SHARES = "The shares are fitted too, so they count."


def _normalised(values: Any) -> Any:
    return values / values.sum()


def _variances(values: Any) -> tuple[float, float]:
    """Divided by n and by n − 1: either is accepted."""
    return values.var(), values.var(ddof=1)


def _nb(y: Any, alpha: Any, b: Any) -> Any:
    """Each count's log-probability, for a burst frequency and a burst size."""
    return nbinom.logpmf(y, alpha, 1 / (1 + b))


def _summed(each: Any) -> Answers:
    """A log-likelihood from its rows' terms, and the mistakes that any such sum invites."""
    yield each.sum(), RIGHT
    yield -each.sum(), "The sign is reversed. Only a minimiser wants −ℓ."
    yield log(exp(each).prod()), _LOGS
    yield each, "Those are the rows' own terms. Add them up."


@exercise("1.1", (_COUNTS, 3), (_MORE, 5), (_MORE, 0), (_COUNTS, 25))
def ecdf_at(values: Any, t: float) -> Answers:
    yield np.mean(values <= t), RIGHT
    yield np.mean(values < t), "Values equal to t count too: the ECDF is 'at or below'."
    yield sum(values <= t), "That is the number of values. The ECDF is their fraction."
    yield np.mean(values > t), "That is the fraction above t, which is 1 − ECDF."


@exercise("1.2", (_FLOATS,), (_MORE_FLOATS,))
def fano(values: Any) -> Answers:
    mean = values.mean()
    for variance in _variances(values):
        yield variance / mean, RIGHT
        yield (
            sqrt(variance) / mean,
            "That uses the standard deviation. The Fano factor uses the variance.",
        )
        yield mean / variance, "The ratio is upside down."


@exercise("2.1", (_COUNTS, 8.0, 4.0), (np.tile(_MORE, 50), 6.0, 0.5), (20 * _COUNTS, 150.0, 80.0))
def nb_log_likelihood(values: Any, mu: float, b: float) -> Answers:
    yield from _summed(_nb(values, mu / b, b))
    yield (
        _nb(values, mu / b, 1 / b).sum(),
        "SciPy's second argument is 1/(1 + b). You have one minus that.",
    )
    yield nbinom.logpmf(values, mu / b, b).sum(), "SciPy's second argument is 1/(1 + b), and not b."
    yield _nb(values, mu, b).sum(), "SciPy's first parameter is α, which is μ/b."


@exercise("2.2", (_FLOATS,), (_MORE_FLOATS,))
def moment_estimates(values: Any) -> Answers:
    mean = values.mean()
    for variance in _variances(values):
        b = variance / mean - 1
        yield (mean / b, b), RIGHT
        yield (
            (mean / (b + 1), b + 1),
            "Variance over mean is 1 + b, not b: counting adds noise of its own.",
        )
        yield (b, mean / b), "Return α first, then b."


@exercise("3.1", ([10.0, 12, 15],), ([11000.0, 5000, 5002],))
def weights(aics: Any) -> Answers:
    yield softmax(-aics / 2), RIGHT
    yield softmax(aics / 2), "The sign is reversed. The lowest AIC should get the most weight."
    yield softmax(-aics), "The exponent is −Δ/2: the AIC is on the scale of 2ℓ."
    yield exp((min(aics) - aics) / 2), "Divide by the sum, so that the weights add up to one."
    yield _normalised(exp(-aics / 2)), _UNDERFLOW
    yield (
        _normalised(exp((max(aics) - aics) / 2)),
        "exp overflowed. Subtract the smallest AIC, and no other.",
    )


@exercise("3.2", (-100.0, 3), (-250.5, 1))
def mixture_aic(log_likelihood: float, k: int) -> Answers:
    deviance = -2 * log_likelihood
    p = 3 * k - 1
    yield deviance + 2 * p, RIGHT
    yield (
        deviance + 2 * k,
        "k is the number of components. The AIC charges for p, the number of parameters.",
    )
    yield deviance + 6 * k, _LAST_SHARE
    yield deviance + 6 * k - 1, "The 2 multiplies the whole of p, so put p in brackets."
    yield deviance + 4 * k, _SHARES
    yield -deviance + 2 * p, "The sign is reversed. The AIC starts with −2ℓ."
    yield deviance + p, "Each parameter costs 2."


@exercise("3.3", ([2, 9, 4, 1, 7, 3, 11, 5],), ([0, 3, 1, 6, 2, 0, 4, 1, 2],))
def nb_weight(values: Any) -> Answers:
    mu = values.mean()  # the MLE under either model
    best = minimize_scalar(lambda b: -_nb(values, mu / b, b).sum(), bounds=(0.1, 9))
    gain = -best.fun - poisson.logpmf(values, mu).sum()
    yield expit(gain - 1), RIGHT
    yield expit(1 - gain), "That is the Poisson's weight."
    yield expit(abs(gain - 1)), "al.compare puts the best model first, so pick by name."
    yield expit(gain), "The NB has one more parameter than the Poisson, and must pay for it."
    yield expit(2 * (gain - 1)), "The exponent is −Δ/2: the AIC is on the scale of 2ℓ."


@exercise(
    "4.1",
    (_LENGTHS, [22.0, 24, 29, 33, 37], 2),  # these residuals have mean zero, and the next do not
    (_LENGTHS, np.full(5, 28.0), 1),
    (_MANY_LENGTHS, 0.9 * _MANY_LENGTHS, 2),
)
def normal_aic(y: Any, fitted: Any, k: int) -> Answers:
    def aic(variance: float) -> float:
        return -2 * norm.logpdf(y, fitted, sqrt(variance)).sum() + 2 * (k + 1)

    n = len(y)
    residuals = y - fitted
    squares = residuals @ residuals
    right = aic(squares / n)
    yield right, RIGHT
    yield right - 2, "σ is fitted too, so p is one more than the curve's parameters."
    yield aic(squares / (n - 1)), "The MLE of σ divides by n, and not by n − 1."
    yield aic(residuals.var(ddof=1)), "σ is the root mean square residual: no std, no ddof=1."
    yield (
        aic(squares / (n - k)),
        "The MLE of σ divides by n, however many parameters the curve has.",
    )
    yield (
        aic(residuals.var()),
        "σ is the root mean square of the residuals: do not subtract their mean first.",
    )
    yield (
        n * log(squares / n) + 2 * (k + 1),
        "That drops the constant n(1 + log 2π). Keep it: lesson 8 says why.",
    )
    yield 4 * (k + 1) - right, "The sign is reversed. The AIC starts with −2ℓ."


@exercise("4.2", (0.9, 0.8, 40.0), (0.5, 0.6, 30.0))
def diameter_for(f: float, gamma: float, phi: float) -> Answers:
    reach = phi / np.cbrt(f**-3 - 1)
    yield reach / gamma, RIGHT
    yield f * phi / gamma, "That is where the line γd reaches fφ. The curve gets there later."
    yield reach, "That is γd. Divide by γ."


@exercise("5.1", (8, _COUNTS), (40, _MORE), (4, _MORE))
def p_value(observed: float, simulated: Any) -> Answers:
    n = len(simulated) + 1
    yield (1 + sum(simulated >= observed)) / n, RIGHT
    yield (
        np.mean(simulated >= observed),
        "The observed data are one more draw: add 1 above and below.",
    )
    yield sum(simulated >= observed) / n, "The observed data count on top too: add 1 there."
    yield (
        np.mean(simulated > observed),
        "Count ties too, and add 1 above and below for the observed data.",
    )
    yield (1 + sum(simulated > observed)) / n, "A tie is at least as extreme, so it counts."
    yield (
        (1 + sum(simulated <= observed)) / n,
        "That is the other tail. Count those that are at least as large.",
    )


@exercise(
    "5.2",
    (np.arange(1.0, 10), [-59, -53.5, -51.95, -51.5, -50.4, -50, -50.7, -51.9, -53.5]),
    (np.arange(0.5, 4, 0.5), [-8.1, -7.2, -7, -7.3, -8.8, -8.98, -12]),
)
def interval(values: Any, log_likelihoods: Any) -> Answers:
    def within(loss: float) -> Any:
        return values[log_likelihoods >= log_likelihoods.max() - loss][[0, -1]]

    yield within(1.92), RIGHT
    yield within(3.84), "3.84 is the cut for twice the loss of ℓ."
    yield within(1.96), "The cut is a loss of 1.96²/2, which is 1.92."
    yield within(0.5), "A loss of 0.5 is one standard error, a 68% interval."


@exercise("5.3", (_FLOATS, 8.0, 4.0), (_MORE_FLOATS, 7.5, 9.0))
def standard_errors(values: Any, mu: float, b: float) -> Answers:
    n = len(values)
    for observed in _variances(values):
        spreads = sqrt([mu * (1 + b), observed])
        errors = spreads / sqrt(n)
        yield errors, RIGHT
        yield errors[::-1], "Return the parametric one first."
        yield errors**2, "Those are variances. Take their square roots."
        yield (
            spreads,
            "Those are the spreads of single cells. A mean of n cells has 1/n of the variance.",
        )
        yield sqrt([mu * b / n, observed / n]), "The NB's variance is μ(1 + b)."


@exercise("6.1", (_COUNTS,), (np.tile(_MORE, 50),))
def leave_one_out(values: Any) -> Answers:
    others, n = values.sum() - values, len(values)
    each = poisson.logpmf(values, others / (n - 1))
    yield from _summed(each)
    yield (
        poisson.logpmf(values, values.mean()).sum(),
        "Each cell helped to fit the mean that scores it.",
    )
    yield poisson.logpmf(values, others / n).sum(), "The other cells number n − 1."
    yield each.mean(), "That is the mean score of a cell. Add the scores up."


@exercise("6.2", (2.0, 1), (5.6, 3))
def false_win(cost: float, extra: int) -> Answers:
    yield chdtrc(extra, cost * extra), RIGHT
    yield (
        chdtr(extra, cost * extra),
        "That is the chance that the smaller model wins. Take one minus it.",
    )
    yield chdtrc(extra, cost), "Every extra parameter pays the cost."
    yield chdtrc(1, cost * extra), "The χ² has a degree of freedom for each extra parameter."


@exercise(
    "7.1",
    ([4, 7], [0.3, 0.7], [[3.0, 5], [6, 9]]),
    ([2, 9], [0.2, 0.5, 0.3], [[1.0, 6], [4, 8], [3, 12]]),
    ([2, 9, 0], [0.6, 0.4], [[1.0, 6, 0.5], [4, 8, 2]]),
)
def memberships(y: Any, shares: Any, means: Any) -> Answers:
    genes = poisson.pmf(y, means)
    likelihoods = genes.prod(axis=1)
    yield _normalised(shares * likelihoods), RIGHT
    yield _normalised(likelihoods), "Multiply by the shares: a common state starts ahead."
    yield (
        _normalised(shares * genes.sum(axis=1)),
        "The genes' probabilities multiply. Only their logs add.",
    )
    yield shares * likelihoods, "Divide by the sum over states."


@exercise("7.2", (3, 10), (1, 4), (2, 4))
def n_params(states: int, genes: int) -> Answers:
    yield states * (2 * genes + 1) - 1, RIGHT
    yield states * (2 * genes + 1), _LAST_SHARE
    yield 2 * states * genes, _SHARES
    yield (
        genes * (3 * states - 1),
        "That is for a mixture of each gene alone. Here one set of shares serves all.",
    )


@exercise("7.3", ([10.0, 4, 50], [30.0, 32, 100]), ([2.0, 8], [5.0, 12]))
def ratio_spread(low: Any, high: Any) -> Answers:
    ratios = high / low
    yield max(ratios) / min(ratios), RIGHT
    yield ratios, "Those are the genes' ratios. Divide the largest by the smallest."
    yield (
        min(ratios) / max(ratios),
        "That is upside down. Divide the largest ratio by the smallest.",
    )
    yield max(ratios) - min(ratios), "That is the difference of two ratios. Divide them."


@exercise("8.1", (_COUNTS, 4.0, 0.2), ([0, 1, 60, 0], 9.5, 0.7))
def inflated_poisson(y: Any, mu: float, z: float) -> Answers:
    zero, counted = y == 0, poisson.pmf(y, mu)
    probability = z * zero + (1 - z) * counted
    yield log(probability), RIGHT
    yield log((1 - z) * zero + z * counted), "You have z for 1 − z."
    yield log(z * zero + counted), "The Poisson applies to only 1 − z of the cells."
    yield (
        log(np.where(zero, z, probability)),
        "The Poisson makes zeros of its own. Add them to the extra ones.",
    )
    yield log(probability).sum(), "Return a value for each count, not their sum."
    yield probability, "Those are probabilities. Take the log."


@exercise("8.2", (-3.0, _LENGTHS), (-650.0, _MANY_LENGTHS))
def aic_for_y(aic: float, y: Any) -> Answers:
    logs = log(y).sum()
    yield aic + 2 * logs, RIGHT
    yield aic - 2 * logs, "The sign is reversed. ℓ falls by Σ log y, so the AIC rises."
    yield aic + logs, "The AIC holds −2ℓ, so the correction doubles."
    yield aic, "The Jacobian is missing."
    yield aic + 2 * log(y.prod()), _LOGS


@exercise(
    "9.1",
    (_MORE, [1.2, 0.5, 2, 0.8, 0.6, 1], [0, 1, 1, 0, 0, 1], [1.5, 4], 3.0),
    (np.tile(_COUNTS, 400), np.linspace(0.3, 2.5, 2800), np.arange(2800) % 3, [2, 3.5, 1], 4.5),
)
def frequency_log_likelihood(y: Any, area: Any, which: Any, alphas: Any, b: float) -> Answers:
    alpha = alphas[which]
    yield from _summed(_nb(y, alpha, b * area))
    yield _nb(y, alpha, b).sum(), "The area is missing. It multiplies each cell's burst size."
    yield (
        _nb(y, alpha * area, b).sum(),
        "Under every hypothesis the area multiplies b, and not α.",
    )
    yield (
        _nb(y, b, alpha * area).sum(),
        "That is 'size'. Here the groups differ in α, and share b.",
    )


# No lesson sets 9.2 any longer, but saved notebooks call its check.
@exercise("9.2", ([8.0, 10, 9.5], [12.0, 17, 14]), ([30.0, 22, 41, 35], [20.0, 11, 16, 25]))
def fold_interval(before: Any, after: Any) -> Answers:
    k, logs = len(before), log([before, after])
    d = np.mean(logs[1] - logs[0])
    errors = np.array([-1, 1]) * sqrt(logs.var(axis=1, ddof=1).sum() / k)
    q = stdtrit(2 * k - 2, 0.975)
    yield exp(d + q * errors), RIGHT
    yield (
        d + q * errors,
        "That is the interval for the log of the fold change. Take exp of both ends.",
    )
    yield exp(-d + q * errors), "The ratio is upside down. The fold change is after over before."
    yield exp(d + 1.96 * errors), "With so few slides 1.96 is too small. Use Student's t."
    yield exp(d + q * errors * sqrt(1 - 1 / k)), "NumPy's var divides by k. Give it ddof=1."


@exercise("9.3", (0.2, 0.5, 4, 30), (3.0, 12.0, 2, 100))
def standard_error(slide_sd: float, cell_sd: float, k: int, n: int) -> Answers:
    slides, cells = slide_sd**2 / k, cell_sd**2 / (k * n)
    yield sqrt(slides + cells), RIGHT
    yield slides + cells, "That is the variance. Take its square root."
    yield (
        sqrt(slides / n + cells),
        "That counts cells as replicates. The slides' errors average over only k.",
    )
    yield sqrt(slides + cells * k), "The cells' errors average over all k × n cells."
    yield sqrt(slides) + sqrt(cells), "Add the variances, not the standard errors."


@exercise(
    "9.5",
    ([10, 21, 29, 40], [1.0, 4, 9, 16], [0, 0.25, 0.5, 1]),
    ([12, 20, 34, 46, 57], [0.5, 1, 2, 3, 4], [0.2, 0.75, 1.5]),
)
def best_power(y: Any, area: Any, powers: Any) -> Answers:
    # A Poisson's ℓ. These counts vary so little that the best NB is at its Poisson limit.
    means = y.sum() * softmax(np.outer(powers, log(area)), axis=1)
    heights = poisson.logpmf(y, means).sum(axis=1)
    yield powers[heights.argmax()], RIGHT
    yield heights.argmax(), "That is the place of the best power in the array. Return the power."
    yield heights.max(), "That is the highest ℓ. Return the power that gives it."


@exercise(
    "10.1",
    ([3.0, 12, 2.5, 41, 7], [False, True, False, True, False], 2.0, 3.0, 25.0, 0.4),
    (np.linspace(1, 55, 500), np.arange(500) % 4 == 0, 0.5, 6.0, 50.0, 0.7),
)
def two_rate_log_likelihood(
    time: Any, unfinished: Any, shortest: float, tau1: float, tau2: float, w: float
) -> Answers:
    shares, kinds = np.array([w, 1 - w]), expon(scale=[tau1, tau2])
    density, survival, seen = kinds.pdf(time[:, None]), kinds.sf(time[:, None]), kinds.sf(shortest)
    recorded = np.where(unfinished[:, None], survival, density)
    untruncated, log_seen = log(recorded @ shares), log(seen @ shares)
    each = untruncated - log_seen
    yield from _summed(each)
    yield (
        untruncated.sum(),
        "Divide every pause's term by the chance of being recorded, S(shortest).",
    )
    yield (
        log(recorded / seen @ shares).sum(),
        "Mix the two kinds first, then divide by the mixture's S(shortest).",
    )
    yield (
        sum(log(density @ shares) - log_seen),
        "An unfinished pause contributes S(t), and not f(t).",
    )
    yield each[~unfinished].sum(), "The unfinished pauses count too. Each contributes S(t)."
    yield (
        each.sum() + unfinished.sum() * log_seen,
        "The unfinished pauses are divided by S(shortest) too.",
    )
    yield untruncated.sum() - log_seen, "Subtract log S(shortest) once for every pause."
    yield (
        log(recorded / seen).sum(axis=0) @ shares,
        "Mix each pause's two probabilities before you take the log.",
    )


@exercise("10.2", (2.0, 3.0, 25.0, 0.4), (0.5, 1.0, 50.0, 0.7))
def recorded_share(shortest: float, tau1: float, tau2: float, w: float) -> Answers:
    seen = expon.sf(shortest, scale=[tau1, tau2])
    shares = [w, 1 - w]
    first, second = _normalised(seen * shares)
    yield first, RIGHT
    yield (
        w * seen[0],
        "That is their share of all pauses. Divide by the share of all pauses that are recorded.",
    )
    yield (
        w,
        "That is their share of all pauses. A short pause is more often missed than a long one.",
    )
    yield (
        _normalised((1 - seen) * shares)[0],
        "That is their share of the missed pauses. Use S, and not 1 − S.",
    )
    yield _normalised(seen)[0], "Multiply each kind's chance of being recorded by its share."
    yield second, "That is the share of the second kind."
    yield (
        _normalised(seen * shares / [tau1, tau2])[0],
        "Being recorded has the chance S(shortest), and not f.",
    )


@exercise(
    "10.3", ([90.0, 104, 90, 131, 97], 90.0, 100.0, 15.0), (_MANY_LENGTHS.clip(26), 26.0, 33.0, 8.0)
)
def limited_log_likelihood(values: Any, limit: float, mu: float, sigma: float) -> Answers:
    model, above = norm(mu, sigma), values[values > limit]
    exact, dim = model.logpdf(above).sum(), sum(values <= limit)
    log_below, log_above = model.logcdf(limit), model.logsf(limit)
    right = exact + dim * log_below
    yield right, RIGHT
    yield (
        exact + dim * log_above,
        "A dim spot is at most the limit, so it contributes the CDF, and not S.",
    )
    as_read = model.logpdf(values).sum()
    yield (
        as_read,
        "That puts the dim spots at the limit. They read `limit`, but are anywhere below it.",
    )
    yield (
        exact,
        "The dim spots count too. Each contributes the probability of being at most the limit.",
    )
    yield exact + log_below, "There is one such term for each dim spot."
    yield (
        exact - len(above) * log_above,
        "That is truncation. Here we know how many spots were too dim.",
    )
    yield (
        as_read - len(values) * log_above,
        "That is truncation. Here a dim spot still has a row.",
    )
    yield -right, "The sign is reversed. Only a minimiser wants −ℓ."


@exercise("11.1", (_COUNTS, 100, 1), (np.arange(25), 15, 3))
def bic_share(statistics: Any, n: int, extra: int) -> Answers:
    yield np.mean(statistics > extra * log(n)), RIGHT
    yield np.mean(statistics < extra * log(n)), "That is the share in which the smaller wins."
    yield np.mean(statistics > log(n)), "Every extra parameter pays log n."
    yield np.mean(statistics > 2 * extra), "That is the AIC's charge. The BIC's is log n, not 2."
    yield (
        np.mean(statistics > extra * log(n) / 2),
        "The statistics are already 2Δℓ. Neither double them nor halve the charge.",
    )
    yield np.mean(statistics / 2 > extra * log(n)), "The BIC sets its charge against 2Δℓ, not Δℓ."


@exercise("11.2", (1.5, 0.2, 0.6, 50), (0.8, 0.1, 0.9, 200))
def slides_needed(fold: float, slide_sd: float, cell_sd: float, n: int) -> Answers:
    one = 2.8**2 * (slide_sd**2 + cell_sd**2 / n)
    right = 2 * one / log(fold) ** 2
    yield right, RIGHT
    yield np.ceil(right), "That is the right result, rounded up. Return it unrounded."
    yield right / 2, "A difference has the variance of both conditions."
    yield 2 * one / (fold - 1) ** 2, "On a log scale the change is log(fold)."


@exercise("11.3", ([10.0, 12], [3.0, 8]), ([5003.0, 5000, 5001], [40.0, 36, 45]))
def averaged(aics: Any, predictions: Any) -> Answers:
    yield softmax(-aics / 2) @ predictions, RIGHT
    yield softmax(-aics) @ predictions, "The exponent of a weight is −Δ/2."
    yield exp((min(aics) - aics) / 2) @ predictions, "Divide the weights by their sum."
    yield _normalised(exp(-aics / 2)) @ predictions, _UNDERFLOW
