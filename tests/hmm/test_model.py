import numpy as np
import pytest

from funtools.errors import DataError
from funtools.hmm.model import Model, Track, read_model, read_models, tracks_named, write_models
from funtools.io.chromhmm_model import ModelText, write_model_text

NAMES = ["NA_1_H3K27ac", "a/b_DNase", "Müller"]


def random_model(states, **facts):
    rng = np.random.default_rng(states)
    rows = rng.dirichlet(np.ones(states), states + 1)
    return Model(tracks_named(NAMES), rows[0], rows[1:], rng.random((states, 3)), **facts)


def assert_same_parameters(one, other):
    assert one.tracks == other.tracks
    for name in ("start", "transitions", "emissions"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), rtol=1e-15)


@pytest.fixture
def model_text(tmp_path):
    model = random_model(4)
    path = tmp_path / "model_4.txt"
    write_model_text(path, ModelText(NAMES, model.start, model.transitions, model.emissions, -12.5, 7))
    return path


def test_a_column_name_gives_individual_and_mark():
    assert tracks_named(["NA_1_H3K27ac"]) == (Track("NA_1_H3K27ac", "NA_1", "H3K27ac"),)
    assert tracks_named(["CTCF", "Pol2_S5"], "K562")[1] == Track("Pol2_S5", "K562", "Pol2_S5")


def test_a_range_is_saved_in_one_file_and_the_lowest_bic_is_the_main_model(tmp_path):
    models = [
        random_model(k, bic=bic, history=(-3.0, -k), bin_size=50) for k, bic in ((2, 9), (3, 1), (4, 5))
    ]
    write_models(tmp_path / "m.h5", models)
    for saved, read in zip(models, read_models(tmp_path / "m.h5"), strict=True):
        assert_same_parameters(saved, read)
        assert (read.bic, read.history, read.bin_size) == (saved.bic, saved.history, 50)
    assert read_model(tmp_path / "m.h5").states == 3
    assert read_model(tmp_path / "m.h5", 4).states == 4
    with pytest.raises(DataError, match="choose from 2, 3, 4"):
        read_model(tmp_path / "m.h5", 5)


def test_model_text_round_trip(model_text):
    model = read_model(model_text)
    assert_same_parameters(model, random_model(4))
    assert (model.log_likelihood, model.iterations) == (-12.5, 7)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "needs 24 distinct emissionprobs lines"),
        (lambda lines: lines[:1], "needs 4 distinct probinit lines"),
        (lambda lines: lines[1:], "is not a model"),
        (lambda lines: [lines[0], "probinit\t1\t7", *lines[2:]], "line 2.*not a probability"),
        (lambda lines: [lines[0], "probinit\t1\t1", *lines[2:]], "do not add up to 1"),
    ],
)
def test_damaged_model_text_is_refused(model_text, damage, message):
    model_text.write_text("\n".join(damage(model_text.read_text().splitlines())))
    with pytest.raises(DataError, match=message):
        read_model(model_text)


def test_the_authors_model_is_read(real_data):
    model = read_model(real_data / "stacked/lcl75/model_50.txt")
    assert model.emissions.shape == (50, 225)
    assert model.tracks[0] == Track("NA18489_H3K27AC", "NA18489", "H3K27AC")
    assert model.emissions[0, 0] == pytest.approx(0.11756855018529747, rel=1e-15)
