"""Fine-tunes classifiers: discriminators, the audit's encoders and hardened models alike."""

from genes_core.training.discriminator import TrainingReport, train_classifier
from genes_core.training.examples import Examples, split
from genes_core.training.loop import epochs_and_rate, fit

__all__ = ["Examples", "TrainingReport", "epochs_and_rate", "fit", "split", "train_classifier"]
