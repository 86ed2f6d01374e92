"""The simulated example data. Each module writes one part, with a function `write(directory, rng)`.

That function's docstring describes the part in the example's README.
"""

import inspect
import zlib
from pathlib import Path

import numpy as np

from funtools import plugins
from funtools.errors import DataError
from funtools.io.files import StrPath
from funtools.io.outputs import open_output, together

_HEADING = "Simulated data from `funtools example`. None of it was measured in any organism.\n"


def write_example(directory: StrPath, seed: int = 0) -> None:
    """Fill a directory that is new, empty or an earlier example."""
    folder = Path(directory)
    readme = folder / "README.txt"
    ours = readme.is_file() and readme.read_text(errors="replace").startswith(_HEADING)
    if folder.exists() and not ours and any(folder.iterdir()):
        raise DataError(f"{directory} already holds other files; name a new directory")
    folder.mkdir(parents=True, exist_ok=True)
    parts = plugins.load_all(__name__)
    with open_output(readme) as out:
        out.write("\n".join([_HEADING, *(f"{inspect.getdoc(part.write)}\n" for part in parts)]).encode())
    with together(folder):
        for part in parts:
            part.write(folder, np.random.default_rng([seed, zlib.crc32(part.__name__.encode())]))
