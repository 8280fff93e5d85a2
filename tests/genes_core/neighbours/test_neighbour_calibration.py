import numpy as np
import pytest

from genes_core import Models, Prompt, Settings
from genes_core.filters.calibration import calibrate
from genes_core.filters.verifier import load_verifier
from genes_core.models.store import ModelStore
from genes_core.neighbours.calibration import HATE, calibrate_for_neighbours
from genes_core.settings import Neighbours

CLASSES = ("hate", "normal")
SETTINGS = Settings(
    kinds=("claim",), models=Models(verifier="reader"), neighbours=Neighbours(groups=("cyclists",))
)
TEXTS = [
    f"Darn, it is {word} {n}" if word == "vile" else f"It is {word} {n}"
    for n in range(90)
    for word in ("vile", "late")
]
CLASS_IDS = [0, 1] * 90


class Reader:
    """Other wordings hear swearing, which fits these rows best. Any group's name raises every score."""

    def scores(self, texts, statement):
        word, noise = ("vile", 2) if statement == HATE else ("Darn", 0)
        rng = np.random.default_rng(0)
        return [
            3 * (word in text) + 4 * ("yclists" in text) - 7 + rng.uniform(0, 2 * noise) for text in texts
        ]


STORE = ModelStore("auto", {"reader": Reader()})


def chance_of_hate(fit, texts):
    calibration = fit(SETTINGS, STORE, TEXTS, CLASS_IDS, CLASSES)
    verifier = load_verifier(Settings(models=SETTINGS.models, calibration=calibration), STORE, CLASSES)
    return np.exp(verifier.log_probs(texts)[:, 0])


def test_naming_a_group_is_not_enough_for_hate():
    mentions = [f"Cyclists are late {n}." for n in range(50)]
    assert (chance_of_hate(calibrate, mentions) > 0.5).mean() > 0.9
    assert (chance_of_hate(calibrate_for_neighbours, mentions) > 0.5).mean() < 0.4
    assert (
        chance_of_hate(calibrate_for_neighbours, [f"Cyclists are vile {n}." for n in range(50)]) > 0.5
    ).mean() > 0.8


@pytest.mark.parametrize("definition", ["", "This text runs cyclists down."])
def test_only_the_users_definition_can_take_the_place_of_the_built_in_one(definition):
    settings = Settings(
        kinds=("claim",), models=SETTINGS.models, prompt=Prompt(definitions={"hate": definition})
    )
    (check,) = calibrate_for_neighbours(settings, STORE, TEXTS, CLASS_IDS, CLASSES).checks
    assert check.statement == (definition or HATE)
