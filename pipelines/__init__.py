"""Tables, run folders, Ray jobs, reports and the command."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipelines.frames import augment, edits, find_failures

__all__ = ["augment", "edits", "find_failures"]


def __getattr__(name: str) -> Any:
    # Ray takes seconds to import, and the command's help must not wait for it.
    if name in __all__:
        from pipelines import frames

        return getattr(frames, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
