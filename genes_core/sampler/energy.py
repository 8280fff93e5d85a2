"""An energy, added up term by term so that a hopeless candidate costs little."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from genes_core.sampler.chain import Candidate, Chain

# Gives each candidate `plus` its part of the energy. No part is negative, so a partial sum is a lower bound.
Term = Callable[[Sequence[Candidate]], Sequence[Candidate]]


@dataclass(frozen=True)
class Energy:
    terms: Sequence[Term]  # the cheapest first
    keep: Mapping[Term, int] = field(default_factory=dict)  # after these, only so many of a chain's go on

    def __call__(self, candidates: Sequence[Candidate], limits: Sequence[float]) -> list[Candidate]:
        scored, running = list(candidates), list(range(len(candidates)))
        for term in self.terms:
            if not running:
                break
            rivals: dict[Chain, list[int]] = defaultdict(list)
            for number, candidate in zip(running, term([scored[n] for n in running]), strict=True):
                is_hopeful = candidate.energy < limits[number]  # false for NaN too
                scored[number] = candidate if is_hopeful else replace(candidate, energy=math.inf)
                # A chain needs its source's scores, even where a user's term forbids the source.
                if is_hopeful or candidate.parent is None:
                    rivals[candidate.chain].append(number)
            running = []
            for numbers in rivals.values():
                numbers.sort(key=lambda number: scored[number].energy)
                count = self.keep.get(term, len(numbers))
                running += numbers[:count]
                for dropped in numbers[count:]:
                    scored[dropped] = scored[dropped].plus(math.inf)
        return scored
