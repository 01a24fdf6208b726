"""A map of the whole product: ``settings`` × ``shapes`` × the tasks of ``cells``."""
