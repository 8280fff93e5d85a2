from dataclasses import replace

from genes_core import Pair
from genes_core.models.classifier import Classifier
from pipelines.commands.augment import _first_lines
from pipelines.job.first_look import first_look
from pipelines.job.plan import Sources
from pipelines.tables import Columns
from pipelines.tables.survey import Survey
from tests.support.rudeness import RUDENESS, flipped
from tests.support.tiny import MODELS, tiny_settings


class Flipper:
    """Keeps a twin only if the guide that it was given sees the flip."""

    def __init__(self, settings, store):
        assert store.once((Classifier, RUDENESS), lambda: None), "the calibrated verifier is already loaded"
        self._predict = settings.discriminator.model

    def generate(self, rows):
        twins = [Pair.of(row, flipped(row.text), "rude") for row in rows]
        return [
            one if self._predict([one.text])[0]["rude"] > 0.5 else replace(one, status="not_flipped")
            for one in twins
        ]


def test_the_first_look_needs_no_trained_discriminator_and_shows_twins_only_on_request(tmp_path):
    rows = [f"Soup {n} was {'daft,rude' if n % 2 else chr(27) + ' good,normal'}" for n in range(300)]
    (tmp_path / "soups.csv").write_text("\n".join(["text,label", *rows]))
    survey = Survey([str(tmp_path / "soups.csv")], Columns())
    settings = tiny_settings(discriminator="", to="rude", models=replace(MODELS, verifier=RUDENESS))
    look = first_look(None, survey, Sources(survey, settings, ["normal", "rude"], None), Flipper)

    assert (look.rows, look.kept.value, look.stood_in) == (16, 1, True)
    quiet, shown = ("\n".join(_first_lines(look, show)) for show in (0, 2))
    assert quiet.startswith("Verifier: right on 100% of 64") and "Soup" not in quiet
    assert shown.count("Soup") == 4 and chr(27) not in shown
