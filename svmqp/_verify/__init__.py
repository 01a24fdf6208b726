"""The second judge: both bounds in ball arithmetic, with no code from the rest of svmqp.

A ball is a midpoint and a radius, and each of Arb's operations gives a ball that holds the exact
result (Johansson 2017). A comparison of balls is true only when it is certain. Every float that
comes in is taken as exact.
"""
