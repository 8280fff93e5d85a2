"""The user's own scikit-learn pipeline, fitted anew."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from genes_core.errors import GenesError
from genes_core.model_names import InMemory, split_head
from genes_core.models.black_box import BlackBox, load_object
from genes_core.text.edits import words
from pipelines.audit.features import Arrays, strongest
from pipelines.audit.study import Study

MOST_WORDS = 20_000


def unfitted(name: str) -> Any:
    model = name.model if isinstance(name, InMemory) else load_object(split_head(name)[0])
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise GenesError(
            f"An audit trains its classifier anew, and {name} is no scikit-learn pipeline. "
            "To test it as it is, use genes probe."
        )
    return clone(model)


def fit_pipeline(study: Study, pipeline: Any, rows: np.ndarray, weighted: bool, seed: int) -> Arrays:
    chosen = study.rows.iloc[rows]
    if weighted:  # not every pipeline takes weights, but any can be given a rare label's rows again
        largest = chosen["label"].value_counts().max()
        chosen = chosen.iloc[
            np.concatenate([np.resize(own, largest) for own in chosen.groupby("label").indices.values()])
        ]
    model, names = clone(pipeline), pipeline.get_params()
    model.set_params(**{name: seed for name in names if name.endswith("random_state")})
    # A dict of class weights names labels that the audit has since numbered.
    model.set_params(**{n: None for n in names if n.endswith("class_weight") and isinstance(names[n], dict)})
    fitted = BlackBox(model.fit(chosen["text"].tolist(), chosen["label"].to_numpy()), "of the audit")
    probabilities = np.zeros((len(study.test_texts), len(study.classes)), np.float32)
    probabilities[:, model.classes_] = np.exp(fitted.log_probs(list(study.test_texts)))
    # Whatever its features are, a word's weight is how far that word alone moves the verdict.
    vocabulary = pd.Series([word for text in chosen["text"] for word in words(text)]).value_counts().index
    alone = fitted.log_probs(["", *vocabulary[:MOST_WORDS]]) @ (model.classes_ == study.positive)
    return {"probabilities": probabilities, **strongest(vocabulary.to_numpy(), alone[1:] - alone[0])}
