"""English parts of speech, read off a masked language model: a noun is what fits where nouns go.

The model finds an insult unlikely in a polite sentence, and a verb unlikely where a noun belongs. Only the
second is bad grammar, and the classes tell the two apart.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

FRAMES = {
    "noun": (
        "He is such a _.",
        "That _ of his is back.",
        "I know about the _ that was there.",
        "A lot of _.",
    ),
    "plural": ("Those _ are all the same.", "They are a bunch of _.", "There were two _ in it."),
    "adjective": (
        "It is a very _ one.",
        "That seems so _.",
        "I saw those _ people.",
        "What a _ thing to do.",
    ),
    "adverb": ("It was _ good.", "She _ did it.", "They did it very _."),
    "verb": ("They want to _ it.", "Why do you _ them?", "It will not _."),
    "third person": ("He always _ it.", "She _ them every day.", "I know that it _ a lot now."),
    "past": ("They have _ it.", "It was _ by them.", "Yesterday she _ them."),
    "gerund": ("They keep _ it.", "He is good at _ them.", "They are _ it now."),
    "link": ("I put it _ the box.", "It was late, _ we went home.", "They talked _ him.", "You _ me."),
    "pronoun": ("I think _ did it.", "They did it for _.", "She gave _ a look."),
    "determiner": ("I saw _ friends there.", "It is _ house.", "We need _ of them."),
    "auxiliary": ("They _ not going.", "It _ be there.", "He _ not done it."),
}
CLASSES = tuple(FRAMES)
GRAMMATICAL = [CLASSES.index(name) for name in ("link", "pronoun", "determiner", "auxiliary")]
MODIFIABLE = [CLASSES.index(name) for name in ("noun", "plural", "adjective")]


def word_classes(fits: Callable[[Sequence[str]], Tensor]) -> Tensor:
    """[words, classes]. `fits` gives each word's log-probability in each frame's blank."""
    parts = fits([frame for own in FRAMES.values() for frame in own]).split([*map(len, FRAMES.values())])
    return torch.stack([part.exp().mean(0).clamp_min(1e-30).log() for part in parts], 1).softmax(1)
