"""Chooses the verifier's wording on the user's labelled rows, fits its probabilities and measures it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from genes_core.filters.statements import STOCK, statements
from genes_core.filters.verifier import Verifier, answers
from genes_core.guides.guide import Guide
from genes_core.labels import label_key
from genes_core.models.store import ModelStore
from genes_core.settings import Calibration, Check, Settings
from genes_core.text.words import condensed

LEAST_ROWS_OF_A_CLASS = 10
# Rows, and the characters after which fewer must do.
CHOOSING, MEASURING, TRAINING = (96, 14_000), (160, 30_000), (800, 100_000)
LEAST_LONG_ROWS = 24
LONGEST_TEXT = 1500  # characters that are read of a row
USEFUL_AUC = 0.7  # under this, a wording is little better than chance
FINALISTS = 2
GOOD_FIT = 0.65  # a correlation with the labels
SHARE_OF_BEST_FIT = 0.8


@dataclass(frozen=True)
class _Rows:
    texts: list[str]
    class_ids: np.ndarray

    def split(self, rows: int, characters: int, share: float) -> tuple["_Rows", "_Rows"]:
        fitting = sum(total <= characters for total in accumulate(map(len, self.texts)))
        at = min(rows, max(fitting, LEAST_LONG_ROWS), int(share * len(self.texts)))
        return _Rows(self.texts[:at], self.class_ids[:at]), _Rows(self.texts[at:], self.class_ids[at:])

    def correlation(self, number: int, scores: np.ndarray) -> float:
        """With the first rows' labels. Unlike a rank, it sees a model that gives most texts a flat no."""
        own = self.class_ids[: len(scores)] == number
        spread = scores.std() * own.std()
        return float(((scores - scores.mean()) * own).mean() / spread) if spread else 0.0

    def auc(self, number: int, scores: np.ndarray) -> float:
        own = self.class_ids == number
        return float((np.sign(scores[own, None] - scores[None, ~own]).mean() + 1) / 2)


def can_calibrate(labels: Sequence[str]) -> bool:
    counts = Counter(label_key(label) for label in labels if label.strip())
    return sum(count >= LEAST_ROWS_OF_A_CLASS for count in counts.values()) > 1


def calibrate(
    settings: Settings,
    store: ModelStore,
    texts: Sequence[str],
    class_ids: Sequence[int],
    classes: Sequence[str],
    discriminator: Guide | None = None,
    given: list[list[str]] | None = None,  # each class's wordings, where no other may be tried
) -> Calibration:
    """With too few rows, the labels' names are taken on trust. A discriminator is measured too."""
    if not settings.verifies:
        return Calibration()
    reader = store.reader(settings.resolved().models.verifier)
    wordings = given or statements(settings, classes)
    if known := getattr(reader, "statements", ()):  # a classifier answers only for its own labels
        wordings = [[s for s in known if any(s.lower() in each for each in own)] for own in wordings]
    # Many definitions speak of a label in general and not of one text, so only a measured one is trusted.
    safest = [next((s for s in own if s.startswith("This text")), own[0]) if own else "" for own in wordings]
    unmeasured = {n: Check(label=classes[n], statement=own) for n, own in enumerate(safest) if own}
    rows = _in_turns(texts, class_ids, settings.seed)
    if len(present := sorted(set(rows.class_ids.tolist()))) < 2:
        return Calibration(checks=tuple(unmeasured.values()), from_names=bool(unmeasured))

    choosing, rest = rows.split(*CHOOSING, share=1 / 3)
    measuring, spare = rest.split(*MEASURING, share=1 / 2 if not unmeasured else 1)

    beside = None
    if discriminator:
        beside = mean_recall(measuring.class_ids, discriminator.log_probs(measuring.texts).argmax(1))

    def fitted(checks: dict[int, Check]) -> Calibration:
        rare = {n: check for n, check in unmeasured.items() if n not in present}
        return replace(_measured(reader, checks, rare, measuring, classes), discriminator_accuracy=beside)

    scores: dict[str, list[float]] = defaultdict(list)

    def ask(statement: str, count: int) -> np.ndarray:
        if new := choosing.texts[len(scores[statement]) : count]:
            scores[statement] += list(reader.scores(new, statement))
        return np.array(scores[statement][:count])

    best = _best_wordings(ask, {n: wordings[n] for n in present}, choosing)
    # A name is only a hint of what the labellers meant, but a definition decides.
    vague = [n for n in best if best[n][0] < GOOD_FIT and not (given or settings.prompt.definitions)]
    best |= _best_wordings(ask, {n: [best[n][1], *(known or STOCK)] for n in vague}, choosing)
    found = fitted(_checks(best, classes, len(present) - 1))
    if given or (found.auc or 0) >= USEFUL_AUC:
        return found
    best = _best_wordings(ask, dict.fromkeys(present, known or STOCK), choosing)
    stock = _checks(best, classes, len(present) - 1)
    others = [fitted(stock)]
    if hasattr(reader, "features"):
        training = _Rows(choosing.texts + spare.texts, np.r_[choosing.class_ids, spare.class_ids])
        fewest = dict(list(stock.items())[: len(present) - 1])
        others.append(fitted(_trained(reader, fewest, training.split(*TRAINING, share=1)[0])))
    return replace(max([found, *others], key=lambda each: each.auc or 0), from_names=False)


def _in_turns(texts: Sequence[str], class_ids: Sequence[int], seed: int) -> _Rows:
    """Shuffled, and then one row of each class after another, so that any stretch is balanced."""
    by_class: dict[int, list[int]] = {}
    for row in np.random.default_rng(seed).permutation(len(texts)).tolist():
        if texts[row].strip():
            by_class.setdefault(class_ids[row], []).append(row)
    common = [rows for rows in by_class.values() if len(rows) >= LEAST_ROWS_OF_A_CLASS]
    # Each part must get its share of a small class.
    most = 2 * min(map(len, common), default=0)
    places = sorted((at / len(rows[:most]), row) for rows in common for at, row in enumerate(rows[:most]))
    return _Rows(
        [condensed(texts[row][:LONGEST_TEXT]) for _, row in places],
        np.array([class_ids[r] for _, r in places]),
    )


def _best_wordings(
    ask: Callable[[str, int], np.ndarray], wordings: dict[int, Sequence[str]], rows: _Rows
) -> dict[int, tuple[float, str]]:
    """Each class's fit and statement. All are tried on a third of the rows, and the best few on the rest."""

    def fits(number: int, own: Sequence[str], count: int) -> list[tuple[float, str]]:
        found = [(rows.correlation(number, ask(statement, count)), statement) for statement in own]
        return sorted(found, key=lambda each: -each[0])

    best, few = {}, max(len(rows.texts) // 3, min(len(rows.texts), LEAST_LONG_ROWS))
    for number, own in wordings.items():
        if own:
            finalists = [statement for _, statement in fits(number, own, few)[:FINALISTS]]
            best[number] = fits(number, finalists, len(rows.texts))[0]
    return best


def _checks(best: dict[int, tuple[float, str]], classes: Sequence[str], least: int) -> dict[int, Check]:
    """A label that is told apart much worse than another is read as the absence of the others."""
    ranked = sorted(best, key=lambda number: -best[number][0])
    return {
        number: Check(label=classes[number], statement=best[number][1])
        for place, number in enumerate(ranked)
        if place < least or best[number][0] >= SHARE_OF_BEST_FIT * best[ranked[0]][0]
    }


def _trained(reader: Any, checks: dict[int, Check], rows: _Rows) -> dict[int, Check]:
    trained = {}
    for number, check in checks.items():
        features = reader.features(rows.texts, check.statement)
        spread = features.std(0) + 1e-6
        weights, _ = _logistic((features - features.mean(0)) / spread, rows.class_ids == number, 0.003)
        trained[number] = replace(check, weights=tuple(float(f"{w:.4g}") for w in weights / spread))
    return trained


def _measured(
    reader: Any, checks: dict[int, Check], rare: dict[int, Check], rows: _Rows, classes: Sequence[str]
) -> Calibration:
    if not checks:
        return Calibration()
    scores = {n: answers(reader, replace(check, slope=1), rows.texts) for n, check in checks.items()}
    fitted = {}
    for number, own in scores.items():
        (slope,), bias = _logistic(own[:, None] - own.mean(), rows.class_ids == number, 1)
        slope = max(slope, 1e-3)
        bias -= slope * own.mean()
        fitted[number] = replace(checks[number], slope=round(slope, 4), bias=round(float(bias), 4))
    calibration = Calibration(checks=tuple((fitted | rare).values()))
    verifier = Verifier(reader, calibration, classes)
    for number, own in scores.items():
        verifier.remember(rows.texts, number, fitted[number].slope * own + fitted[number].bias)
    log_probs, present = verifier.log_probs(rows.texts), sorted(set(rows.class_ids.tolist()))
    own_odds = verifier.log_odds(rows.texts, rows.class_ids.tolist())
    return replace(
        calibration,
        typical=tuple(
            round(float(np.median(own_odds[rows.class_ids == n] if n in present else own_odds)), 3)
            for n in range(len(classes))
        ),
        rows=len(rows.texts),
        accuracy=mean_recall(rows.class_ids, log_probs.argmax(1)),
        auc=round(float(np.mean([rows.auc(n, log_probs[:, n]) for n in present])), 3),
    )


def mean_recall(class_ids: np.ndarray, predicted: np.ndarray) -> float:
    return round(float(np.mean([(predicted[class_ids == n] == n).mean() for n in np.unique(class_ids)])), 3)


def _logistic(features: np.ndarray, is_own: np.ndarray, freedom: float) -> tuple[list[float], float]:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(alpha=1 / freedom, class_weight="balanced", max_iter=1000).fit(
        features, is_own
    )
    return model.coef_[0].tolist(), float(model.intercept_[0])
