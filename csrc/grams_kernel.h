/* Compiled once per instruction set; see simd_each.h. */
#define VECTORS (FT_BYTES == 64 ? 4 : 2)
#define SETS (VECTORS * FT_FLOATS)

/* All pairs, for FT_GRAM_ROWS rows and the SETS sets whose weights lie side by side. */
FT_INLINE void FT_NAME(add_strip)(const ft_grams *job, const float *weights, float *sums)
{
    _Alignas(64) float products[FT_GRAM_PAIRS][FT_GRAM_ROWS] = {{0}};
    for (int64_t i = 0, k = 0; i < job->columns; sums += FT_GRAM_PAIRS * job->stride) {
        int pairs = 0;
        for (; pairs < FT_GRAM_PAIRS && i < job->columns; pairs++) {
            const float *first = job->scratch + i * FT_GRAM_ROWS, *second = job->scratch + k * FT_GRAM_ROWS;
            for (int row = 0; row < FT_GRAM_ROWS; row += FT_FLOATS)
                *(vfloat *)(products[pairs] + row) = *(const vfloat *)(first + row) * *(const vfloat *)(second + row);
            if (++k == job->columns)
                k = ++i;
        }
        vfloat tile[FT_GRAM_PAIRS][VECTORS] = {{{0}}};
        for (int row = 0; row < FT_GRAM_ROWS; row++)
            for (int pair = 0; pair < FT_GRAM_PAIRS; pair++)
                for (int v = 0; v < VECTORS; v++)
                    tile[pair][v] += products[pair][row] * ((const vfloat *)(weights + row * SETS))[v];
        for (int pair = 0; pair < FT_GRAM_PAIRS; pair++)
            for (int v = 0; v < VECTORS; v++)
                if (pair < pairs)
                    ((vfloat *)(sums + pair * job->stride))[v] += tile[pair][v];
    }
}

FT_FUNCTION void FT_NAME(add_grams)(const ft_grams *job)
{
    _Alignas(64) float weights[FT_GRAM_ROWS * SETS];
    for (int64_t start = 0; start < job->rows; start += FT_GRAM_ROWS) {
        const int64_t rows = job->rows - start < FT_GRAM_ROWS ? job->rows - start : FT_GRAM_ROWS;
        memset(job->scratch, 0, job->columns * FT_GRAM_ROWS * sizeof(float));
        for (int64_t column = 0; column < job->columns; column++)
            for (int64_t row = 0; row < rows; row++)
                job->scratch[column * FT_GRAM_ROWS + row] = (float)job->design[column * job->rows + start + row];
        for (int64_t first = 0; first < job->sets; first += SETS) {
            memset(weights, 0, sizeof weights);
            for (int64_t set = 0; set < SETS && first + set < job->sets; set++)
                for (int64_t row = 0; row < rows; row++)
                    weights[row * SETS + set] = (float)job->weights[(first + set) * job->rows + start + row];
            FT_NAME(add_strip)(job, weights, job->sums + first);
        }
    }
}

#undef VECTORS
#undef SETS
