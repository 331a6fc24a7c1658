"""What running code may ask of its surroundings: threads, progress, memory, files, a terminal."""

from plframe.runtime.files import check_output, replacing, require_file, write_text
from plframe.runtime.reporters import progress, reporting, setting
from plframe.runtime.terminal import aligned
from plframe.runtime.threads import parallel_map, row_blocks, thread_count, using_threads
from plframe.runtime.torching import torch_session

__all__ = [
    "aligned",
    "check_output",
    "parallel_map",
    "progress",
    "replacing",
    "reporting",
    "require_file",
    "row_blocks",
    "setting",
    "thread_count",
    "torch_session",
    "using_threads",
    "write_text",
]
