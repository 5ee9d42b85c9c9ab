"""The one way from rows to a maximum, which every model shares.

Read it in this order: `family` (what a model is), `rows` (what data are), `recording` (censoring and truncation),
`model` (how a model helps the search) and `search`. `profiling`, `simulation` and `diagnosis` start from a maximum.

Everything works on many data sets at once. `theta` has a row of parameters for each set of `rows`; if either has just
one, it serves for all. The words used:

set
    One whole data set: the real one, a replicate, a fold or a gene. ``len(rows)`` counts sets.
point
    One entry of a set. It is a row of the user's table, or several equal rows merged, with their number as its weight.
state
    One component of a mixture. State 0 is that of extra zeros.
part
    A model inside another: a state's, a group's or a column's. Its `places` are where its parameters lie in theta.
surface
    The log-likelihood as a function of theta. A climb goes up it from a start, and ends at a peak of some height.
"""
