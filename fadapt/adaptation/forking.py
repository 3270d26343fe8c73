"""Sharing independent pieces of work among copies of this process."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def forked_map(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], processes: int
) -> Generator[Result, None, None]:
    """Like `map`. Only results are pickled, and closing the iterator ends the processes.

    What a process fails to deliver is done in this one, so an error shows as it would without them.
    """
    count = min(processes, len(pieces))
    # Other systems cannot fork safely, and a worker of a pool may have no children.
    if count < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield from map(work, pieces)
        return
    context, pipes = multiprocessing.get_context("fork"), list[Any]()
    with ExitStack() as cleanup:
        for first in range(count):
            ours, theirs = context.Pipe(duplex=False)
            pipes.append(cleanup.enter_context(ours))
            share = work, pieces[first::count], theirs, pipes
            process = context.Process(target=_serve, args=share, daemon=True)
            with theirs:
                process.start()
            cleanup.callback(process.join)
            cleanup.callback(process.kill)
        for index, piece in enumerate(pieces):
            try:
                results = [pipes[index % count].recv()]
            except (EOFError, OSError):
                results = []
            yield results[0] if results else work(piece)


def _serve(work: Callable[[Any], Any], pieces: Sequence[Any], pipe: Any, others: list[Any]) -> None:
    try:
        for other in others:
            other.close()  # so that sending fails once the parent is gone
        for piece in pieces:
            pipe.send(work(piece))
    finally:
        os._exit(0)  # with no traceback: the parent meets any error itself
