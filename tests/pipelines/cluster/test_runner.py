import os
import signal

import pytest

from genes_core import GenesError
from pipelines.cluster.runner import map_rows, run_one, run_tasks
from pipelines.ray_session import Session

CORE = {"num_cpus": 1}


def doubled(rows, offset, progress):
    progress(len(rows), len(rows))
    return [(2 * row + offset, os.getpid()) for row in rows]


def fail(error):
    raise error


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def test_rows_are_shared_among_workers_and_come_back_in_order(ray_cluster, capsys):
    results, processes = zip(*map_rows(ray_cluster, "cpu", "Doubling", doubled, range(601), 1), strict=True)
    assert results == tuple(range(1, 1203, 2))
    assert os.getpid() not in processes
    assert "601/601" in capsys.readouterr().err


def test_small_work_on_one_machine_stays_in_this_process(ray_cluster):
    for session in (None, ray_cluster):
        assert map_rows(session, "cpu", "Doubling", doubled, [3], 0) == [(6, os.getpid())]
        assert run_one(session, "cpu", "Doubling", doubled, [3], 0) == [(6, os.getpid())]
    assert run_one(Session(embedded=False), "cpu", "Doubling", doubled, [3], 0) != [(6, os.getpid())]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ((fail, [GenesError("Add rows.")]), "^Add rows.$"),
        ((fail, [ValueError("the soup was cold")]), "^A worker failed with ValueError.$"),
        ((die, []), "keeps dying"),
    ],
)
def test_a_failure_is_one_line_that_quotes_no_row(ray_cluster, call, message):
    with pytest.raises(GenesError, match=message):
        list(run_tasks([call], CORE, 1))


def test_a_process_that_was_given_a_gpu_is_not_used_again(ray_cluster):
    processes = dict(run_tasks([(os.getpid, [])] * 2, CORE | {"num_gpus": 0}, 1))
    assert processes[0] != processes[1]
