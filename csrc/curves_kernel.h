FT_FUNCTION void FT_NAME(resampled_areas)(const int64_t *ranked, int64_t size, const uint8_t *counts, double *areas)
{
    /* Negatives and positives so far, and before the current score. */
    int32_t seen[2][FT_RESAMPLES] = {0}, before[2][FT_RESAMPLES] = {0};
    double roc[FT_RESAMPLES] = {0}, precision[FT_RESAMPLES] = {0};
    int gained = 0;
    for (int64_t i = 0; i < size; i++) {
        if (i + AHEAD < size)
            __builtin_prefetch(counts + (ranked[i + AHEAD] >> 2) * FT_RESAMPLES);
        const uint8_t *drawn = counts + (ranked[i] >> 2) * FT_RESAMPLES;
        int positive = ranked[i] & 1;
        for (int r = 0; r < FT_RESAMPLES; r++)
            seen[positive][r] += drawn[r];
        gained |= positive;
        if (!(ranked[i] & 2))
            continue;
        if (gained)
            for (int r = 0; r < FT_RESAMPLES; r++) {
                double gain = seen[1][r] - before[1][r], all = seen[0][r] + seen[1][r];
                roc[r] += gain * ((double)seen[0][r] + before[0][r]);
                precision[r] += gain * seen[1][r] / (all + 1e-300);
            }
        memcpy(before, seen, sizeof seen);
        gained = 0;
    }
    /* roc holds twice the pairs in which the negative wins. */
    for (int r = 0; r < FT_RESAMPLES; r++) {
        areas[r] = 1 - roc[r] / (2.0 * seen[0][r] * seen[1][r]);
        areas[FT_RESAMPLES + r] = precision[r] / seen[1][r];
    }
}
