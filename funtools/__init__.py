"""Which noncoding variants matter, and in which tissue."""

__version__ = "0.2.0"
