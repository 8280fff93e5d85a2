"""The errors that users are meant to read."""


class GenesError(Exception):
    """A problem the user can mend, told in one line. It may name row ids, never row text."""


class ClassifierError(Exception):
    """The user's own classifier raised on some text. It is no GenesError, so a run fails only that row."""
