"""The penalties on the slacks: C·F(Σ s φ(ξ)) with its outer function F and its loss φ, and others.

Start with ``named``, which writes out the primal and dual terms of the four named penalties.
``base`` says what a penalty must answer, and ``functions`` holds the built-in F and φ.
"""
