FT_FUNCTION void FT_NAME(valley)(const float *signal, int64_t first, int64_t last, int64_t count, float *scores)
{
    float x[PADDED + SLACK] = {0}, by4[PADDED + SLACK] = {0}, by17[PADDED + SLACK] = {0}, result[TILE];
    for (int64_t start = 0; start < count; start += TILE) {
        int size = count - start < TILE ? (int)(count - start) : TILE, padded = size + 2 * FT_VALLEY_FAR;
        for (int i = 0; i < padded; i++)
            x[i] = signal[start + i] == signal[start + i] ? signal[start + i] : 0;
        for (int64_t i = 0; i < first - start && i < padded; i++)
            x[i] = -INFINITY;
        for (int64_t i = last > start ? last - start : 0; i < padded; i++)
            x[i] = -INFINITY;

#define AT(array, i) (*(vfloat *)(array + (i)))
        /* byN[i] is the maximum of the N bins from i; a flank has 17. */
        for (int i = 0; i < padded; i += FT_FLOATS)
            AT(by4, i) = vmax(vmax(AT(x, i), AT(x, i + 1)), vmax(AT(x, i + 2), AT(x, i + 3)));
        for (int i = 0; i < padded - 16; i += FT_FLOATS)
            AT(by17, i) = vmax(vmax(vmax(AT(by4, i), AT(by4, i + 4)), vmax(AT(by4, i + 8), AT(by4, i + 12))),
                               AT(x, i + 16));
        for (int i = 0; i < size; i += FT_FLOATS) {
            vfloat rim = vmin(AT(by17, i), AT(by17, i + FT_VALLEY_FAR + FT_VALLEY_NEAR));
            vfloat limit = vmin(rim * (DEPTH - TIE), rim * (DEPTH + TIE));
            AT(result, i) = vselect((AT(x, i + FT_VALLEY_FAR) < limit) & (rim > -INFINITY), rim, vsplat(0));
        }
#undef AT
        memcpy(scores + start, result, size * sizeof(float));
    }
}
