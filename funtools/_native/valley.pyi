from funtools.arrays import Floats32

FLANK: int

def valley(signal: Floats32, first: int, last: int, scores: Floats32) -> None: ...
