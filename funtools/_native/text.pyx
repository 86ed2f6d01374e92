# distutils: sources = csrc/text.c
"""Splitting, parsing and printing the fields of text tables."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy

import numpy as np

cdef extern from "text.h" nogil:
    ctypedef struct ft_layout:
        char separator
        int32_t width, fewest, most
    ctypedef struct ft_split:
        int32_t rows, lines, fault_fields
    enum: FT_NUMBER_CHARS
    bint ft_is_filler(const char *line, const char *end)
    ft_split ft_split_rows(const char *text, int32_t size, ft_layout layout, int32_t *bounds, int32_t *lines)
    bint ft_parse_number(const char *field, const char *end, char decimal_mark, double *value)
    char *ft_print_integer(char *out, int64_t value)
    char *ft_print_fixed(char *out, double value, int decimals)
    char *ft_print_general(char *out, double value, int digits)


def is_filler(bytes line):
    return ft_is_filler(line, <const char *>line + len(line))


def count_lines(bytes text):
    cdef const char *start = text
    cdef int32_t size = len(text), lines = 0, i
    with nogil:
        for i in range(size):
            lines += start[i] == 10
    return lines


def split_rows(bytes text, str separator, int width, int fewest, int most):
    if not text.endswith(b"\n") or width < 1:
        raise ValueError("need whole lines and a positive width")
    cdef int32_t size = len(text)
    # A row has at least one character per field, which bounds the room for text that is mostly blank lines.
    cdef Py_ssize_t room = min(count_lines(text), size // max(fewest, 1) + 1)
    bounds, lines = np.empty((room, width, 2), np.int32), np.empty(room, np.int32)
    cdef int32_t[:, :, ::1] bounds_view = bounds
    cdef int32_t[::1] lines_view = lines
    cdef const char *start = text
    cdef ft_layout layout = ft_layout(ord(separator), width, fewest, most)
    cdef ft_split found
    with nogil:
        found = ft_split_rows(start, size, layout, &bounds_view[0, 0, 0], &lines_view[0])
    fault = (found.lines, found.fault_fields) if found.fault_fields >= 0 else None
    return bounds[:found.rows], lines[:found.rows], fault


def parse_numbers(bytes text, const int32_t[:, :, ::1] bounds, const int64_t[::1] columns, str decimal_mark):
    if columns.shape[0] and not 0 <= np.min(columns) <= np.max(columns) < bounds.shape[1]:
        raise IndexError("no such column")
    values = np.empty((bounds.shape[0], columns.shape[0]))
    cdef double[:, ::1] out = values
    cdef const char *start = text
    cdef const int32_t *field
    cdef char mark = ord(decimal_mark)
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(bounds.shape[0]):
            for column in range(columns.shape[0]):
                field = &bounds[row, columns[column], 0]
                if not ft_parse_number(start + field[0], start + field[1], mark, &out[row, column]):
                    with gil:
                        return values, (row, columns[column])
    return values, None


def gather_strings(bytes text, const int32_t[:, :] bounds):
    cdef const char *start = text
    cdef Py_ssize_t row
    return [start[bounds[row, 0]:bounds[row, 1]].decode() for row in range(bounds.shape[0])]


def gather_bytes(bytes text, const int32_t[:, :] bounds, int width):
    padded = np.zeros((bounds.shape[0], width), np.uint8)
    cdef uint8_t[:, ::1] out = padded
    cdef const char *start = text
    cdef Py_ssize_t row
    with nogil:
        for row in range(bounds.shape[0]):
            memcpy(&out[row, 0], start + bounds[row, 0], min(width, bounds[row, 1] - bounds[row, 0]))
    return padded.view(f"S{width}")[:, 0]


def gather_labels(bytes text, const int32_t[:, :] bounds):
    codes = np.empty(bounds.shape[0], np.int64)
    cdef int64_t[::1] out = codes
    cdef const char *start = text
    cdef const char *last = start
    cdef int32_t size, last_size = -1
    cdef int64_t code = 0
    cdef Py_ssize_t row
    cdef dict seen = {}
    for row in range(bounds.shape[0]):
        size = bounds[row, 1] - bounds[row, 0]
        if size != last_size or memcmp(start + bounds[row, 0], last, size):
            last, last_size = start + bounds[row, 0], size
            code = seen.setdefault(last[:size], len(seen))
        out[row] = code
    return codes, [label.decode() for label in seen]


cdef struct Column:
    char style  # s: bytes padded with zeros, d: int64, f and g: double
    int precision
    const char *values
    Py_ssize_t stride, size


def format_rows(list columns, list formats):
    cdef Py_ssize_t rows = len(columns[0]), width = len(columns), row_chars = 0, row, i, size
    if not rows:
        return b""
    cdef Column *layout = <Column *>malloc(width * sizeof(Column))
    cdef char *buffer = NULL
    cdef char *out
    cdef const char *value
    try:
        if not layout:
            raise MemoryError
        for i in range(width):
            column, (style, precision) = columns[i], formats[i]
            expected = {"s": f"S{column.itemsize}", "d": np.int64}.get(style, np.float64)
            if column.shape != (rows,) or column.dtype != expected or not 0 <= precision <= 17:
                raise ValueError(f"column {i} does not suit the format {style}")
            address = <size_t>column.__array_interface__["data"][0]
            layout[i] = Column(ord(style), precision, <const char *>address, column.strides[0], column.itemsize)
            row_chars += 1 + (layout[i].size if style == "s" else <Py_ssize_t>FT_NUMBER_CHARS)
        out = buffer = <char *>malloc(rows * row_chars)
        if not buffer:
            raise MemoryError
        with nogil:
            for row in range(rows):
                for i in range(width):
                    value = layout[i].values + row * layout[i].stride
                    if layout[i].style == c"d":
                        out = ft_print_integer(out, (<const int64_t *>value)[0])
                    elif layout[i].style == c"f":
                        out = ft_print_fixed(out, (<const double *>value)[0], layout[i].precision)
                    elif layout[i].style == c"g":
                        out = ft_print_general(out, (<const double *>value)[0], layout[i].precision)
                    else:
                        for size in range(layout[i].size):
                            if not value[size]:
                                break
                            # A tab or line break inside a name would start another field.
                            out[0] = c" " if <uint8_t>value[size] < 32 else value[size]
                            out += 1
                    out[0] = c"\t"
                    out += 1
                (out - 1)[0] = c"\n"
        return PyBytes_FromStringAndSize(buffer, out - buffer)
    finally:
        free(buffer)
        free(layout)
