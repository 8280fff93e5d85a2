"""`genes status`"""

from collections import Counter

from pipelines.commands import options, summaries


def status(run: options.Run) -> None:
    """Tell how far a run is."""
    from pipelines import console
    from pipelines.run.folder import RunFolder
    from pipelines.store.lock import is_held

    folder = RunFolder.at(run)
    running = is_held(folder.location)
    if running and not folder.has_manifest():
        console.summary(["Running: checking the input, or training discriminators."])
        return
    manifest = folder.manifest()
    written = sorted(folder.finished_blocks().values())
    if manifest.state == "finished" and len(written) == manifest.blocks:
        console.summary(
            [
                "Finished." + " Another job, such as an update, is at work on it." * running,
                *summaries.export_lines(run, manifest),
            ],
            summaries.evaluate_command(run),
        )
        return

    counts, rows = Counter[str](), 0
    for table in folder.read_candidates():
        counts.update(table["status"].to_pylist())
        rows += len(table["id"].unique())
    sources = manifest.input.sources
    lines = [f"{'Running' if running else 'Stopped'}: {rows:,} of {sources:,} rows ({rows / sources:.0%})."]
    if counts:
        lines.append(summaries.yield_line(counts))
    recent = [time - manifest.started for time in written if time >= manifest.started]
    if running and recent:
        seconds_left = (manifest.blocks - len(written)) * recent[-1] / len(recent)
        lines.append(f"About {console.duration(seconds_left)} left.")
    if not running:
        lines.append("Next: the same genes augment command, which resumes it")
    console.summary(lines)
