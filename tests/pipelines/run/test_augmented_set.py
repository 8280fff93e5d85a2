import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genes_core import GenesError, Pair
from pipelines.config import Export
from pipelines.run.augmented import AugmentedSet
from pipelines.run.candidates import as_table
from pipelines.run.selection import select
from pipelines.tables import Columns
from pipelines.tables.survey import Survey


def rewrite(id, label="b", p=0.9, variant=0, status="kept"):
    return Pair("old", f"new {id}", label, id=id, variant=variant, status=status, method="genes", p_target=p)


@pytest.fixture
def augment(tmp_path):
    def augment(columns, rewrites, keep=(), run_id="run"):
        pq.write_table(pa.table(columns), tmp_path / "in.parquet")
        augmented = AugmentedSet(Survey([str(tmp_path / "in.parquet")], Columns()), keep, run_id)
        return pa.concat_tables(augmented.batches([as_table(rewrites)]))

    return augment


def test_rewrites_follow_their_source_and_inherit_only_what_is_asked(augment):
    columns = {"text": ["x", "y"], "label": ["a", "B"], "stars": [1, 5], "site": ["p", "q"]}
    table = augment(columns, [rewrite("1"), rewrite("1", variant=1), rewrite("2", "a")], keep=["Site"])
    assert table.to_pydict() == {
        "id": ["1", "1-cf0-run", "1-cf1-run", "2", "2-cf0-run"],
        "text": ["x", "new 1", "new 1", "y", "new 2"],
        "label": ["a", "B", "B", "B", "a"],
        "stars": [1, None, None, 5, None],
        "site": ["p", "p", "p", "q", "q"],
        "synthetic": [False, True, True, False, True],
        "source_id": [None, "1", "1", None, "2"],
        "kind": [None, "flip", "flip", None, "flip"],
        "p_verified": [None] * 5,
        "corrected": [False] * 5,
    }


def test_a_twin_has_its_sources_split_and_a_test_row_has_no_twin(augment):
    columns = {"text": ["x", "y"], "label": ["a", "b"], "split": ["Train", "test"]}
    table = augment(columns, [rewrite("1"), rewrite("2", "a")])
    assert table["split"].to_pylist() == ["Train", "Train", "test"]


def test_each_kind_of_pair_has_its_own_id_and_soft_label(tmp_path):
    (tmp_path / "in.csv").write_text("text,label\nx,a\ny,b\n")
    pairs = {"id": ["1", "1"], "variant": [0, 0], "text": ["p", "q"], "label": ["b", "a"]}
    pairs = pa.table(pairs | {"kind": ["flip", "typo"], "p_verified": [0.9, 0.7]})
    augmented = AugmentedSet(Survey([str(tmp_path / "in.csv")], Columns()), run_id="run")
    assert next(augmented.batches([pairs])).select(["id", "kind", "p_verified"]).to_pydict() == {
        "id": ["1", "1-cf0-run", "1-cf0-typo-run", "2"],
        "kind": [None, "flip", "typo", None],
        "p_verified": [None, 0.9, 0.7, None],
    }


@pytest.mark.parametrize(
    "labels",
    [
        pa.array([0, 1], pa.int8()),
        pa.array([0.0, 1.0]),
        pa.array([False, True]),
        pa.array(["0", "1"]).dictionary_encode(),
    ],
    ids=lambda labels: str(labels.type),
)
@pytest.mark.parametrize("rows", [2, 1], ids=["both labels", "one label"])
def test_the_label_column_keeps_its_type(augment, labels, rows):
    table = augment({"text": ["x", "y"][:rows], "label": labels[:rows]}, [rewrite("1", "1")])
    assert table["label"].type == labels.type
    assert table["label"][1].as_py() == labels[1].as_py()


def test_a_label_that_the_column_cannot_hold_is_refused(augment):
    with pytest.raises(GenesError, match="label_map"):
        augment({"text": ["x"], "label": [0]}, [rewrite("1", "positive")])


def test_an_augmented_set_can_be_augmented_and_keeps_its_marks(augment):
    once = augment({"text": ["x", "y"], "label": ["a", "b"]}, [rewrite("1")])
    twice = augment(once.to_pydict(), [rewrite("1")], run_id="again")
    assert twice["id"].to_pylist() == ["1", "1-cf0-again", "1-cf0-run", "2"]
    assert twice["synthetic"].to_pylist() == [False, True, True, False]


def test_a_users_own_source_id_column_is_not_lost(augment):
    table = augment({"text": ["x"], "label": ["a"], "source_id": ["forum"]}, [rewrite("1")])
    assert table["input_source_id"].to_pylist() == ["forum", None]


def chosen_ids(results, export, originals=100):
    tables = [as_table(results[start : start + 3]) for start in range(0, len(results), 3)]
    return [
        id for table in select(lambda: iter(tables), export, originals, 0) for id in table["id"].to_pylist()
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0.7, 0.8, 0.9, 1.0]), st.booleans())), st.integers(1, 12))
def test_top_n_equals_a_stable_sort(rows, n):
    results = [
        rewrite(str(i), p=p, status="kept" if kept else "dissimilar") for i, (p, kept) in enumerate(rows)
    ]
    eligible = [result for result in results if result.status == "kept" and result.p_target >= 0.8]
    best = sorted(eligible, key=lambda result: -result.p_target)[:n]
    expected = [result.id for result in results if result in best]
    assert chosen_ids(results, Export(top_n=n, min_confidence=0.8)) == expected


def test_a_mix_is_a_share_of_the_whole_set_and_smaller_mixes_are_subsets():
    results = [rewrite(str(n)) for n in range(100)]
    none, fifth, half = (chosen_ids(results, Export(mix=mix), originals=80) for mix in (0, 0.2, 0.5))
    assert (len(none), len(fifth), len(half)) == (0, 20, 80)
    assert set(fifth) < set(half)
    assert fifth != [str(n) for n in range(20)]
