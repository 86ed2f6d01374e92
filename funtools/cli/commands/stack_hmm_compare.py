from funtools.cli.association_options import ModelFiles, ModelOptions
from funtools.cli.hmm_options import ModelStates
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note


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
      # Are the same patterns learned from two chromosomes?
      funtools stack-hmm compare chr1.h5 chr2.h5
    """
    import numpy as np

    from funtools.association.ranks import median
    from funtools.hmm.comparison import match_states
    from funtools.hmm.model import read_model, read_models
    from funtools.io.results import write_tables

    paths = [*(files or ()), *(model or ())]
    if len(paths) != 2:
        raise UsageError("give two models to compare")
    first, second = ({each.states: each for each in read_models(path)} for path in paths)
    pairs = [(first[count], second[count]) for count in first if count in second and states in (None, count)]
    if not pairs:
        # `--states` picks from a range; a lone model is compared whatever its size.
        ours, theirs = (
            read_model(path, states) if len(models) > 1 else next(iter(models.values()))
            for path, models in zip(paths, (first, second), strict=True)
        )
        pairs = [(ours, theirs)]
    parts = []
    for ours, theirs in pairs:
        part = match_states(ours, theirs) | {"states": np.full(ours.states, ours.states)}
        note(
            f"{ours.states} against {theirs.states} states: {np.isfinite(part['match']).sum()} pairs, "
            f"median Spearman correlation {median(part['spearman']):.3f}"
        )
        parts.append(part)
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    write_tables(output, "hmm-comparison", {"matches": table}, paths)
