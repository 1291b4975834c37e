"""Running a pipeline over folders and tars: on threads, in shards or on Ray.

`sources` lists the input and `planning` compares it with the manifest to give tasks. An engine
(`threads`, `ray_engine`) hands each to `tasks.perform`, which calls `rendering.render` for every
image. The rows that come back go to the `journal`. `session` ties these together.
"""

from .api import convert, run
from .job import Failure
from .report import Summary, Watcher

__all__ = ["Failure", "Summary", "Watcher", "convert", "run"]
