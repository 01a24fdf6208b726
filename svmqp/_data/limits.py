"""How large a file may be. docs/data-files.md lists the same limits."""

MAX_LINE_LENGTH = 20_000_000  # characters
MAX_INDEX = 10_000_000  # of a LIBSVM feature
MAX_COLUMNS = 100_000
MAX_CATEGORIES = 5_000  # in one text column
MAX_VALUE = 1e100  # products of larger ones overflow
MAX_CLASSES = 1_000
MAX_MODEL_BYTES = 4 * 2**30  # unpacked

#: The bytes of memory that reading takes at its peak for each of these. The free memory sets
#: their limits.
PEAK_BYTES = {"bytes": 4, "lines": 200, "cells": 40, "one-hot cells": 16}
#: Work that takes fewer bytes is not worth the time of a look at the free memory.
NEGLIGIBLE_BYTES = 2**25
