"""PREFIX ANNOT: pyldsc, which takes annotations through its Python API alone. It writes no result."""

import sys

import pandas
import pyldsc

pyldsc.estimate_ldscore(sys.argv[1], ld_wind_kb=1000, annot=pandas.read_csv(sys.argv[2], sep="\t").to_numpy())
