"""The certificate: a lower and an upper bound on the optimum, from any point that a solver gives.

Start with ``lower``, which shows why a lower bound holds, and then read in this order:

    repair        makes a solver's multipliers feasible, as that argument needs
    model         scores the rows with the solver's model, and bounds the rounding in each margin
    upper         turns those margins into the upper bound
    certificate   puts the bounds together, and repeats them more precisely where that is needed

Each allowance for rounding is a count of roundings, in the sense of ``svmqp._rounding``.

``intercept``, ``rescaling`` and ``alignment`` only propose better models, and ``residuals`` only
describes a point, so a fault in them could widen a gap but could not make a bound false. ``hulls``
shows that a hard margin cannot hold, and ``radii`` how far the optimum is from a model.
``primal_only`` serves a ν form that has run out of time. ``verify`` computes both bounds again in
ball arithmetic, and shares no code with the rest.
"""
