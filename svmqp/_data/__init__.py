"""Data files: LIBSVM text, tables and frames, as rows and labels."""
