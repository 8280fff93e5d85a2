"""Fine-tunes classifiers: discriminators, the audit's encoders and hardened models alike."""

from genes_core.training.discriminator import TrainingReport, train_classifier
from genes_core.training.examples import Examples, split
from genes_core.training.loop import PairLoss, epochs_and_rate, fit, logit_pairing

__all__ = [
    "Examples",
    "PairLoss",
    "TrainingReport",
    "epochs_and_rate",
    "fit",
    "logit_pairing",
    "split",
    "train_classifier",
]
