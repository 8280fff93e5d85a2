"""A classifier for which one word decides, and the edit that flips it."""

RUDENESS = f"{__name__}:rudeness"


def rudeness(texts):
    return [
        {"normal": 1 - p, "rude": p} for text in texts for p in [0.99 if "daft" in text.lower() else 0.01]
    ]


def flipped(text):
    return text.replace("daft", "good") if "daft" in text else text.replace("good", "daft")
