"""A table with no labels, whose rows get a discriminator's."""

import hashlib
from collections.abc import Mapping

import pyarrow as pa

from genes_core.errors import GenesError
from pipelines.tables.columns import match_column
from pipelines.tables.labels.labelling import (
    Labelling,
)
from pipelines.tables.parts import texts
from pipelines.tables.stored import Stored


class Predicted(Labelling):
    """For a table with no labels. `known` has a discriminator's, by each text's `text_key`."""

    MARK = "label_predicted"

    def __init__(self, stored: Stored, known: Mapping[str, str]) -> None:
        column = match_column(stored.schema.names, "label")
        if column and any(cell.strip() for batch in stored.batches() for cell in texts(batch[column])):
            raise GenesError(f"The column {column!r} is not empty.")
        super().__init__(column or "label", {column or "label": pa.string(), self.MARK: pa.bool_()})
        self._text, self.known, self.reading = stored.text, known, {"predicted": True}
        self.note = "The input has no labels, so the discriminator gave them."

    def read(self, batch: pa.Table) -> list[str]:
        return [self.known.get(text_key(text), "") for text in texts(batch[self._text])]

    def originals(self, batch: pa.Table) -> dict[str, list[str]]:
        return {self.column: (labels := self.read(batch)), self.MARK: [label and "1" for label in labels]}


def text_key(text: str) -> str:
    return hashlib.blake2b(ascii(text).encode(), digest_size=12).hexdigest()
