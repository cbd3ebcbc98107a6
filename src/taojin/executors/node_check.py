"""Whether a node can take part in a run. Ray starts a new process on each node for this, so it imports little."""

from taojin import __version__
from taojin.io.retries import is_storage_error
from taojin.io.storage import Location


def complaint_of_node(version: str, shared: list[Location]) -> str | None:
    """Why this node cannot take part."""
    if version != __version__:
        return f"has taojin {__version__}, not {version}"
    for location in shared:
        try:
            if not location.exists():
                return f"cannot see {location}; the input, output and work folders must be on a shared disk or S3"
        except Exception as error:
            if not is_storage_error(error):
                raise
            return f"cannot open {location}: {error}"
    return None
