"""How large a file may be. docs/data-files.md and docs/model-file.md list the same numbers."""

MAX_BYTES = 512 * 2**20  # unpacked
MAX_LINES = 5_000_000
MAX_LINE_LENGTH = 20_000_000  # characters
MAX_INDEX = 10_000_000  # of a LIBSVM feature
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000
MAX_CATEGORIES = 5_000  # in one text column
MAX_ENCODED_CELLS = 100_000_000  # stored in X, after one-hot encoding
MAX_VALUE = 1e100  # products of larger ones overflow
MAX_CLASSES = 1_000
MAX_MODEL_BYTES = 4 * 2**30  # unpacked
