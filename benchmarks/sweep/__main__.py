import sys

from benchmarks.sweep import long_double

if long_double.FLAG in sys.argv:
    long_double.narrow()

from benchmarks.sweep.trials import main

raise SystemExit(main())
