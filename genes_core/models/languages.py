"""Which language a text is in."""

from collections.abc import Collection
from functools import cache, lru_cache

from genes_core.errors import GenesError
from genes_core.text.words import lower_words

ENGLISH = "en"
# A few words fit many languages, so a text is foreign only if the wanted ones are this unlikely.
UNLIKELY, UNLIKELY_BESIDE_A_LIKELY_ONE = 0.001, 0.01


class Languages:
    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._chances = lru_cache(2**12)(lambda text: dict(identifier.rank(" ".join(lower_words(text)))))

    @classmethod
    def load(cls, *_: object) -> "Languages":
        return cls()

    def foreign(self, text: str, wanted: Collection[str]) -> str:
        """The text's language, if that is plainly none of those wanted."""
        chances = self._chances(text)
        if unknown := set(wanted) - set(chances):
            raise GenesError(f"languages holds {min(unknown)!r}, which is no code such as en or es.")
        language, best = next(iter(chances.items()))
        least = UNLIKELY_BESIDE_A_LIKELY_ONE if best > 0.5 else UNLIKELY
        return language if sum(chances[code] for code in wanted) < least else ""


_shared = cache(Languages)


def is_foreign(text: str, wanted: Collection[str]) -> bool:
    """For work that has no model store. With no language wanted, it is English."""
    return bool(_shared().foreign(text, wanted or [ENGLISH]))
