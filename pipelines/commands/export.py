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
        str | None, Option("--approved", metavar="REVIEW", help="Only rows marked yes in this workbook.")
    ] = None,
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

    Each export chooses afresh among all kept rows. The format and kept columns stay as they last were.
    """
    from pipelines import console
    from pipelines.config import Export, parse
    from pipelines.reports.review import read_approved
    from pipelines.run.export import export_run
    from pipelines.run.folder import RunFolder
    from pipelines.tables import Columns
    from pipelines.tables.survey import Survey

    folder = RunFolder.at(run)
    run_id = folder.manifest().id  # no lock is left in a folder that is not a run
    marked = read_approved(approved, run_id) if approved else None
    if marked is not None and not marked:
        raise GenesError(f"No row of {approved} has yes in its approved column.")
    with folder.held():
        manifest = folder.manifest()
        folder.check_complete(manifest)
        last = manifest.export or Export()
        choice = Export(
            format=format or last.format,
            min_confidence=min_confidence,
            top_n=top_n,
            mix=mix,
            keep_columns=tuple(keep_column or last.keep_columns),
        )
        try:
            survey = Survey(input or manifest.input.paths, parse(Columns, manifest.input.columns))
        except GenesError as error:
            raise GenesError(
                f"{error} An export reads the run's input again: name it with --input."
            ) from None
        folder.check_same_input(manifest, survey.fingerprint, survey.size)
        manifest.input.paths = survey.paths
        export_run(folder, manifest, survey, choice, marked)
    console.summary(summaries.export_lines(run, manifest), summaries.evaluate_command(run))
