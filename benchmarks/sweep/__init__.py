"""The sweep: seeded, awkward problems, each held to ball arithmetic. Start with ``trials``."""
