# distutils: sources = csrc/keys.c
"""Joining SNP IDs."""

from libc.stdint cimport int64_t

import numpy as np

cdef extern from "keys.h" nogil:
    ctypedef struct ft_keys:
        const char *bytes
        int64_t count, width
    int ft_first_rows(const ft_keys *keys, const ft_keys *wanted, int64_t *rows)
    void ft_sites(const ft_keys *ids, int64_t *sites)


cdef ft_keys view(array) except *:
    if array.ndim != 1 or array.dtype.kind not in "Si" or len(array) >= 2**31:
        raise ValueError("keys are a list of fixed-width bytes or of integers")
    return ft_keys(<const char *><size_t>array.ctypes.data, len(array), array.itemsize)


def first_rows(keys, wanted=None):
    cdef bint alone = wanted is None
    keys = np.ascontiguousarray(keys, None if alone else np.result_type(keys, wanted))
    wanted = keys if alone else np.ascontiguousarray(wanted, keys.dtype)
    cdef ft_keys ours = view(keys), theirs = view(wanted)
    rows = np.empty(len(wanted), np.int64)
    cdef int64_t[::1] out = rows
    cdef int done
    with nogil:
        done = ft_first_rows(&ours, NULL if alone else &theirs, &out[0])
    if not done:
        raise MemoryError
    return rows


def sites_in(ids):
    ids = np.ascontiguousarray(ids)
    cdef ft_keys keys = view(ids)
    sites = np.empty(len(ids), np.int64)
    cdef int64_t[::1] out = sites
    with nogil:
        ft_sites(&keys, &out[0])
    return sites
