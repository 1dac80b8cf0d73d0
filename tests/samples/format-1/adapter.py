"""The target of the samples, with two faults."""

__version__ = "1.0"


def double(x):
    return 2 * x


def negate(x):
    return -abs(x)


def halve(x):
    return x // 2
