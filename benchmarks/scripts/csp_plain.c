/* The baseline for `csp fit`: the same model and schedule in plain loops, with tables of logarithms.
 *
 *     csp_plain ROWS EPIGENOMES STATES < bytes     prints the mean log-likelihood per position */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { C = 50, K = 5, MOST_N = 2048, MOST_S = 32, ANNEALING = 50, ROUNDS = 60 };

static double by_state[MOST_S][MOST_N + 2], by_size[MOST_N + 2];
static int groups[C][MOST_N], sizes[C][K], occupancy[C];

static int pick(const double *values, int count, double temperature)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    if (temperature <= 0)
        return best;
    double odds[C], total = 0;
    for (int i = 0; i < count; i++)
        odds[i] = total += exp((values[i] - values[best]) / temperature);
    const double draw = total * rand() / (RAND_MAX + 1.0);
    int i = 0;
    while (odds[i] <= draw)
        i++;
    return i;
}

static double likelihood(const unsigned char *row, int n, int s, int c, short counts[K][MOST_S])
{
    double sum = 0;
    memset(counts, 0, sizeof(short[K][MOST_S]));
    for (int i = 0; i < n; i++)
        counts[groups[c][i]][row[i]]++;
    for (int k = 0; k < K; k++) {
        sum += by_size[sizes[c][k]];
        for (int state = 0; state < s; state++)
            sum += by_state[state][counts[k][state]];
    }
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const long rows = atol(argv[1]);
    const int n = atoi(argv[2]), s = atoi(argv[3]);
    unsigned char *x = malloc(rows * n);
    int *chosen = calloc(rows, sizeof *chosen);
    short(*counts)[K][MOST_S] = malloc(rows * sizeof *counts);
    if (n > MOST_N || s > MOST_S || !x || !chosen || !counts || fread(x, n, rows, stdin) != (size_t)rows)
        return 1;
    double priors[MOST_S] = {0}, total = 0;
    for (long i = 0; i < rows * n; i++)
        priors[x[i]] += 5.0 / (rows * n);
    for (int m = 0; m <= n; m++) {
        by_size[m + 1] = by_size[m] - log(m + 5);
        for (int state = 0; state < s; state++)
            by_state[state][m + 1] = by_state[state][m] + log(m + priors[state]);
    }
    for (int c = 0; c < C; c++)
        for (int i = 0; i < n; i++)
            sizes[c][groups[c][i] = c ? rand() % K : 0]++;

    for (int round = 0; round < ROUNDS; round++) {
        const double temperature = 5.0 * (ANNEALING - round) / ANNEALING;
        double weights[C], values[C];
        for (int c = 0; c < C; c++)
            weights[c] = log((occupancy[c] + 1.0) / (rows + C)), occupancy[c] = 0;
        total = 0;
        for (long j = 0; j < rows; j++) {
            for (int c = 0; c < C; c++)
                values[c] = likelihood(x + j * n, n, s, c, counts[j]) + weights[c];
            occupancy[chosen[j] = pick(values, C, temperature)]++;
            total += likelihood(x + j * n, n, s, chosen[j], counts[j]) + weights[chosen[j]];
        }
        for (int i = 0; i < n; i++) {
            double gains[C][K] = {{0}};
            for (long j = 0; j < rows; j++) {
                const int c = chosen[j], state = x[j * n + i];
                counts[j][groups[c][i]][state]--;
                for (int k = 0; k < K; k++)
                    gains[c][k] += by_state[state][counts[j][k][state] + 1] - by_state[state][counts[j][k][state]];
            }
            for (int c = 0; c < C; c++) {
                sizes[c][groups[c][i]]--;
                for (int k = 0; k < K; k++)
                    gains[c][k] += log(sizes[c][k] + 1) - occupancy[c] * log(sizes[c][k] + 5);
                sizes[c][groups[c][i] = pick(gains[c], K, temperature)]++;
            }
            for (long j = 0; j < rows; j++)
                counts[j][groups[chosen[j]][i]][x[j * n + i]]++;
        }
    }
    printf("%.2f\n", total / rows);
    return 0;
}
