"""The cost model of the native solvers, and the sizes at which ``auto`` changes its mind.

Solvers count their work in estimated nanoseconds and never read the clock, so that every run stops
at the same point. Only the ratios of these figures matter, and a figure that is off by a factor of
two costs little. ``python -m benchmarks.costs`` measures the main ones, and times the solvers on
each side of each threshold.
"""

# Nanoseconds for an entry of K.

#: An inner product, and each of its terms: by BLAS, by the compiled sparse loop, and by SciPy.
PRODUCT, DENSE_TERM, PANEL_TERM, SPARSE_TERM = 0.3, 0.045, 0.1, 1.0
#: What the RBF kernel and a polynomial add to the inner product, and a term of a squared distance.
EXPONENTIAL, POWER, DIFFERENCE_TERM = 1.0, 3.0, 0.5
#: An entry of the user's matrix, and of the user's function.
GIVEN_ENTRY, CALLED_ENTRY = 1.0, 20.0
#: Storing an entry in the cache, where the first write to fresh memory is slow, and reading it.
KEEPING, READING = 12.0, 0.4
#: Storing is this quick in a cache of up to so many bytes, as the system has that much at hand.
KEEPING_FEW, FEW_BYTES = 3.0, 2e8
#: Picking an entry from a cached column.
GATHERING = 2.5
#: Z w and Zᵀβ together: each entry of dense rows, each of sparse rows, and each column.
DENSE_PRODUCT_ENTRY, SPARSE_PRODUCT_ENTRY, PRODUCT_COLUMN = 1.0, 3.0, 10.0
#: Work below this does not repay waking another thread.
LEAST_SHARED_WORK = 2e5

# Nanoseconds for the steps of the solvers.

#: A round of ``smo`` in Python, a pair step, and each row that a pair step looks at.
SMO_ROUND, PAIR_STEP, PAIR_STEP_ROW = 1e5, 50.0, 1.0
#: A compiled round of ``smo``, and each multiplier that it looks at to choose its working set.
COMPILED_ROUND, COMPILED_ROUND_ROW = 2e3, 20.0
#: A system in m free multipliers takes m³ times the first, and m² times the second to set up. Each
#: solve with its factor takes m² times the third.
FACE_FACTOR, FACE_ENTRY, FACE_SOLVE = 1 / 40, 6.0, 1.0
#: The bookkeeping in a step of the finish of a large problem.
FINISH_STEP = 3e5
#: A sweep of ``coordinate``, each of its rows, and each stored entry of those.
SWEEP, SWEEP_ROW, SWEEP_ENTRY = 2e4, 30, 3
#: Its system in m free multipliers takes m³ times this, since many of them meet a bound.
SWEEP_FACE_FACTOR = 0.1
#: The bookkeeping in a step of ``newton``, and that for each of its rows.
NEWTON_STEP, NEWTON_ROW = 5e5, 100
#: Its system of size m takes m³ times the first to factor, and m² times the second to form.
NEWTON_FACTOR, NEWTON_ENTRY = 1 / 120, 8.0

# Whole solves, against which a cheaper method's pace is judged.

#: ``newton`` on linear data: a fixed part, and its usual number of products with the rows.
LINEAR_NEWTON, LINEAR_NEWTON_PRODUCTS = 3e7, 300
#: ``newton`` on a kernel: its usual steps, the conjugate gradient steps in a system too large to
#: factor, and the most for an entry of a free row's column, which is cached if it is dearer.
NEWTON_STEPS, NEWTON_GRADIENT_STEPS, NEWTON_COLUMN_ENTRY = 14, 30, 3.0
#: Its systems hold this many times the rows that are now free, and this many more.
NEWTON_SIZE_GROWTH, NEWTON_LEAST_SIZE = 1.1, 30
#: What the other routes take on a small problem: a fixed part, and a part for each entry of K.
#: The compiled ``smo`` hands over once it has spent as much.
OTHER_ROUTES, OTHER_ROUTES_ENTRY = 1e7, 100.0

# The thresholds of ``auto``.

#: The rows on which the compiled ``smo`` has the first try. On fewer, every route is quick. On
#: more, the rows of K that it keeps take over 70 MB.
FEWEST_COMPILED_ROWS, MOST_COMPILED_ROWS = 20, 3000
#: The largest class whose pairs go in a batch, which computes all of K. Alone, a pair computes only
#: the rows that it needs, which is soon the quicker for the linear kernel.
LARGEST_BATCHED_CLASS, LARGEST_BATCHED_LINEAR_CLASS = 1024, 256
#: The largest system on which ``interior`` goes first: n for a kernel, and otherwise min(n, d).
SMALL_KERNEL_SYSTEM, SMALL_LINEAR_SYSTEM = 300, 400
#: The largest system on which ``interior`` is the last resort.
LARGEST_INTERIOR_SYSTEM = 2000
#: From this many rows of linear data, ``newton`` is the quicker but for the hinge on dense rows.
LONG_DATA = 6000
#: The pace of ``smo`` or ``coordinate`` is judged once it has done this share of ``newton``'s work.
TRIAL_SHARE = 0.08
#: The same for ``smo`` where a factor can finish, which is then seldom slower than ``newton``.
TRIAL_SHARE_BEFORE_FINISH = 5.0
