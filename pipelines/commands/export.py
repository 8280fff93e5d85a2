"""`genes export`"""

from typing import Annotated

from typer import Option

from genes_core.errors import GenesError
from pipelines.commands import options, summaries


def export(
    run: options.Run,
    format: options.Format = None,
    min_confidence: Annotated[
        float | None,
        Option("--min-confidence", min=0, max=1, metavar="P", help="A stricter threshold than the run's."),
    ] = None,
    top_n: options.TopN = None,
    mix: options.Mix = None,
    approved: Annotated[
        str | None,
        Option("--approved", metavar="REVIEW", help="From now on, only rows marked yes in a workbook."),
    ] = None,
    drop_review: Annotated[
        bool, Option("--drop-review", help="Forget the run's marks and corrections.")
    ] = False,
    keep_column: Annotated[
        list[str] | None,
        Option(
            "--keep-column", metavar="NAME", help="Rewrites take this column from their source. Repeatable."
        ),
    ] = None,
    input: Annotated[
        list[str] | None, Option("--input", metavar="PATH", help="Where the run's input is now. Repeatable.")
    ] = None,
) -> None:
    """Write a run's augmented set anew, without generating again.

    Each export chooses afresh among all kept rows. The format, kept columns and review stay.
    """
    from genes_core.settings.parsing import parse_stored
    from pipelines import console
    from pipelines.config import Export
    from pipelines.run.export import check_threshold, export_run
    from pipelines.run.folder import RunFolder
    from pipelines.run.review import Review
    from pipelines.run.workbook import read_marks
    from pipelines.tables import Columns
    from pipelines.tables.survey import Survey

    folder = RunFolder.at(run)
    with folder.finished() as manifest:
        last = manifest.export or Export()
        choice = Export(
            format=format or last.format,
            min_confidence=min_confidence,
            top_n=top_n,
            mix=mix,
            keep_columns=tuple(keep_column or last.keep_columns),
        )
        review = Review() if drop_review else Review.of(folder, manifest)
        if approved:
            marks = read_marks(approved, manifest.id, folder.read_candidates(), manifest.input.labels)
            review = review | marks | Review(only_approved=True)
            if not any(decision.approved for decision in review.decisions.values()):
                raise GenesError(f"No row of {approved} has yes in its approved column.")
        try:
            columns = parse_stored(Columns, manifest.input.columns, folder)
            survey = Survey.again(
                input or manifest.input.paths, columns, manifest.input.fingerprint, folder.predicted() or None
            )
        except GenesError as error:
            raise GenesError(
                f"{error} An export reads the run's input again: name it with --input."
            ) from None
        folder.check_same_input(manifest, survey.fingerprint, survey.size)
        manifest.input.paths = survey.paths
        check_threshold(choice, manifest.settings["min_confidence"])
        if approved or drop_review:
            review.save(folder)
        export_run(folder, manifest, survey, choice)
    lines = [*summaries.estimate_lines(review), *summaries.export_lines(run, manifest)]
    console.summary(lines, summaries.evaluate_command(run))
