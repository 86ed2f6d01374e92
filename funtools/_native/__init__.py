"""Compiled kernels. Each checks shapes, releases the GIL and calls the C in `csrc/`."""
