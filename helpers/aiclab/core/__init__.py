"""The one way from rows to a maximum and its intervals, which every model shares.

Read it in this order: `rows` (what data are), `family` and `model` (what a model is), `recording`
(censoring, truncation and rounding), `starts`, `search`, `soundness` and `maximum`; and then
`profile` and `intervals`. Both the search and the profile stand on `numerics.climb`.

Everything works on many data sets at once. `theta` has a row of parameters for each set of `rows`.
If either has just one, it serves for all. The words used:

set
    One whole data set: the real one, a replicate, a fold or a gene. ``len(rows)`` counts sets.
point
    One entry of a set: a row of the user's table, or equal rows merged, weighted by their number.
state
    One component of a mixture. State 0 is that of extra zeros.
part
    A model inside another: a state's, a group's or a column's. Its `places` are where its
    parameters lie in theta.
surface
    The log-likelihood as a function of theta. A climb goes up it from a start, and ends at a peak.
"""
