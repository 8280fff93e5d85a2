"""`genes try`"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option, echo, style

from genes_core.errors import GenesError
from genes_core.records import Pair, Row
from genes_core.settings import Settings
from genes_core.text.edits import changes
from pipelines.commands import options

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MOST_TEXTS, VARIANTS = 32, 3
FEW_TWINS = 9


def try_(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each in quotation marks.")],
    discriminator: options.Discriminator = None,
    to: options.To = None,
    variants: Annotated[
        int | None, Option(min=1, max=100, metavar="N", help=f"Twins of each text. [default: {VARIANTS}]")
    ] = None,
    config: options.ConfigFile = None,
    method: options.Method = None,
    preset: options.Preset = None,
    seed: options.Seed = None,
) -> None:
    """Print twins of a few texts: small edits that give each another label.

    With no --discriminator, the labels are positive and negative.
    """
    if len(texts) > MOST_TEXTS:
        raise GenesError(f"genes try takes up to {MOST_TEXTS} texts. For a table, use genes augment.")
    if not all(text.strip() for text in texts):
        raise GenesError("A text is empty.")
    settings = options.configure(
        config, discriminator=discriminator, to=to, method=method, preset=preset, seed=seed
    ).settings
    from genes_core.generator import Generator
    from genes_core.labels import Labels

    if name := settings.discriminator:  # this imports Ray, which the default need not wait for
        from pipelines.cluster.model_cache import local_model, with_head

        name = local_model(with_head(name, [settings.to]))
    variants = variants or (settings.variants if settings.variants > 1 else VARIANTS)
    if not (config or method) and len(texts) * variants <= FEW_TWINS:
        settings = _quick_to_start(settings)
    generator = Generator(replace(settings, discriminator=name or SENTIMENT, variants=variants))
    labels = Labels(generator.classes, settings.to, settings.label_map)
    texts = [text.encode(errors="replace").decode() for text in texts]
    found = map(labels.name, generator.predict(texts))
    results = generator.generate(
        [Row(str(n), *row) for n, row in enumerate(zip(texts, found, strict=True), 1)]
    )
    for first in range(0, len(results), variants):
        _show(results[first : first + variants])


def _quick_to_start(settings: Settings) -> Settings:
    """Quantizing the models, and asking the verifier about every word, take longer than a few twins do."""
    return replace(
        settings,
        models=replace(settings.models, precision="float32"),
        sampler=replace(settings.sampler, verifier_share=0),
    )


def _show(results: Sequence[Pair]) -> None:
    echo(f"{results[0].source_label}: {plain(results[0].source_text)}")
    kept = [result for result in results if result.status == "kept"]
    for result in kept:
        echo(f"  {result.label}: {_marked(result.source_text, result.text)}")
    if not kept:
        echo(f"  No twin: {results[0].reason}.")


def _marked(source: str, text: str) -> str:
    """As `git diff --word-diff` marks it, so that the edits show in a file as well."""
    parts, done = [], 0
    for change in changes(source, text):
        old, new = plain(source[change.start : change.end]), plain(text[change.new_start : change.new_end])
        parts += [
            plain(text[done : change.new_start]),
            " " * (not new and done < change.new_start),
            old and style(f"[-{old}-]", fg="red"),
            new and style(f"{{+{new}+}}", fg="green", bold=True),
        ]
        done = change.new_end
    return "".join([*parts, plain(text[done:])])


def plain(text: str) -> str:
    """A text's control characters must not steer the terminal."""
    return "".join(" " if ord(c) < 32 or 127 <= ord(c) < 160 else c for c in text)
