"""A worker on its own, without Ray."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from genes_core import GenesError, Row
from genes_core.labels import Labels
from pipelines.job import worker
from tests.support.stand_in import CLASSES, StandIn, stand_in_settings


def test_an_error_on_every_row_stops_the_job_and_one_on_most_does_not(tmp_path, monkeypatch):
    for name in ("gc", "keep_to_share", "use_threads"):
        monkeypatch.setattr(worker, name, Mock())
    rows = [Row(str(number), "The soup was cold.", "negative") for number in range(8)]
    settings = SimpleNamespace(unpack=lambda: stand_in_settings(tmp_path))

    def statuses(raising):
        make, no_deaths = StandIn(raises_on=[row.id for row in raising]), Mock(get=lambda *_: 0)
        results = worker.Worker(settings, Labels(CLASSES, "", {}), make, None, 1, no_deaths, 0).generate(
            0, rows
        )
        return [result.status for result in results]

    assert statuses(rows[:7]).count("failed") == 7
    with pytest.raises(GenesError, match="every row of a block, with ValueError"):
        statuses(rows)
