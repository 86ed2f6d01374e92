from funtools.cli.association_options import ModelFiles, ModelOptions
from funtools.cli.hmm_options import ModelStates
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("stack-hmm compare")
def compare(
    files: ModelFiles = None, model: ModelOptions = None, output: Output = None, states: ModelStates = None
) -> None:
    """Pair the states of two models by their emissions.

    The two states with the highest Spearman correlation are paired, then the best two of those left, and so
    on. Prints each state of the first model, its match, their correlation and the first model's number of
    states; the median goes to stderr. Tracks are matched by name. Two ranges of models are compared at every
    number of states that both have.

    Examples:
      # Are the same patterns learned from another start?
      funtools stack-hmm train calls.h5 --states 4 --init random -o other.h5
      funtools stack-hmm compare hmm.h5 other.h5
    """
    from funtools.association.comparison import compare_files
    from funtools.io.files import require_format
    from funtools.io.results import write_tables

    require_format(output, "text", "h5")
    paths = [*(files or ()), *(model or ())]
    if len(paths) != 2:
        raise UsageError("give two models to compare")
    write_tables(output, "hmm-comparison", {"matches": compare_files(paths[0], paths[1], states)}, paths)
