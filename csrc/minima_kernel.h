FT_FUNCTION int FT_NAME(pair_minima)(const float *values, int64_t rows, int64_t columns, const float *weights,
                                     float *restrict tile, double *sums)
{
    enum { ACROSS = FT_BYTES == 64 ? GROUP : GROUP / 2 };
    for (int64_t start = 0; start < columns; start += TILE) {
        int size = columns - start < TILE ? (int)(columns - start) : TILE, refused = 0;
        for (int64_t row = 0; row < rows; row++) {
            const float *from = values + row * columns + start;
            float *to = tile + row * STRIDE;
            for (int c = 0; c < size; c++) {
                refused |= (from[c] < 0) | (from[c] == INFINITY);
                to[c] = from[c] * weights[start + c];
            }
            for (int c = 0; c < size; c += FT_FLOATS)
                *(vfloat *)(to + c) = vmax(*(vfloat *)(to + c), vsplat(0));
            memset(to + size, 0, (STRIDE - TILE) * sizeof(float));
        }
        if (refused)
            return FT_MINIMA_VALUE;

        for (int64_t i = 0; i < rows; i += GROUP)
            for (int64_t j = 0; j < i + GROUP && j < rows; j += ACROSS) {
                vfloat total[GROUP][ACROSS] = {0};
                for (int c = 0; c < size; c += FT_FLOATS)
                    for (int a = 0; a < GROUP; a++)
                        for (int b = 0; b < ACROSS; b++)
                            total[a][b] += vmin(*(vfloat *)(tile + (i + a) * STRIDE + c),
                                                *(vfloat *)(tile + (j + b) * STRIDE + c));
                for (int a = 0; a < GROUP; a++)
                    for (int b = 0; b < ACROSS; b++)
                        if (i + a < rows && j + b <= i + a)
                            sums[(i + a) * rows + j + b] += vsum(total[a][b]);
            }
    }
    return FT_MINIMA_OK;
}

/* An overlap's length is its end less its start, and each is an event of one track while the other is on. */
FT_FUNCTION void FT_NAME(shared_bases)(const int64_t *events, int64_t count, int64_t tracks, int64_t *restrict on,
                                       int64_t *restrict sums)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t track = events[i] & 0xffff, change = on[track] ? events[i] >> 16 : -(events[i] >> 16);
        int64_t *row = sums + track * tracks;
        for (int64_t other = 0; other < tracks; other++)
            row[other] += change & on[other];
        on[track] = ~on[track];
        row[track] += change & on[track];
    }
}
