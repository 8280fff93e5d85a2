"""What several tests share. Benchmarks use the stand-in generator and the loopback servers too."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
