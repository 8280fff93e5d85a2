"""The wordings that a verifier may be asked about a label."""

import re
from collections.abc import Sequence

from genes_core.labels import Labels
from genes_core.proposers.prompts import definition_of, name_of
from genes_core.settings import Settings

FRAMES = ("This text is {}.", "This text contains {} language.", "The writer's attitude is {}.")
# For labels whose names say too little.
STOCK = (
    "This text is positive.",
    "This text is negative.",
    "This text is toxic.",
    "This text contains insults or profanity.",
    "This text attacks a group of people.",
    "This text is spam.",
)

_MEANINGLESS = re.compile(r"(?:label|class)?[\W\d]*|\w|true|false|yes|no", re.IGNORECASE)
_ABSENCE = re.compile(
    r"(?:not|non|no)\b.*|not?(?:hate|toxic|abu|off|sexis).*"
    r"|normal|neutral|neither|none|other|ok|okay|fine|clean|benign|harmless|safe|acceptable|ham|civil",
    re.IGNORECASE,
)


def marks_absence(name: str) -> bool:
    """Whether a label, such as `normal`, only says that a text has none of the others."""
    return bool(_ABSENCE.fullmatch(name.replace("_", " ")))


def statements(settings: Settings, classes: Sequence[str]) -> list[list[str]]:
    """For each class, the likeliest first. None for a meaningless name, or one that marks an absence."""
    labels, found = Labels(classes, settings.to, settings.label_map), []
    for number, theirs in enumerate(classes):
        spellings = (labels.name(number), theirs)
        names = [name_of(settings.prompt, each).replace("_", " ").lower() for each in spellings]
        name = next((name for name in names if not _MEANINGLESS.fullmatch(name)), "")
        definition = next(filter(None, (definition_of(settings.prompt, each) for each in spellings)), "")
        own = [*([definition] if definition else []), *(frame.format(name) for frame in FRAMES if name)]
        found.append([] if marks_absence(name) else own)
    return found
