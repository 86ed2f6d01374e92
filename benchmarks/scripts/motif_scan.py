"""MOTIFS FASTA: MOODS counts the matches on both strands."""

import sys
from pathlib import Path

import MOODS.scan
import MOODS.tools

background, matrices = [0.295, 0.205, 0.205, 0.295], []
for record in Path(sys.argv[1]).read_text().split(">")[1:]:
    counts = [[float(value) for value in line.split()] for line in record.splitlines()[1:]]
    matrices.append(MOODS.tools.log_odds(counts, background, 0.01))
thresholds = [MOODS.tools.threshold_from_p(matrix, background, 4**-8) for matrix in matrices]
scanner = MOODS.scan.Scanner(7)
matrices += [MOODS.tools.reverse_complement(matrix) for matrix in matrices]
scanner.set_motifs(matrices, background, thresholds * 2)
for record in Path(sys.argv[2]).read_text().split(">")[1:]:
    print(sum(map(len, scanner.scan(record.partition("\n")[2].replace("\n", "")))))
