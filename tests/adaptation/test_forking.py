"""Work that is shared among forked processes."""

import multiprocessing
import os
import signal
import sys

import pytest

from fadapt.adaptation.forking import forked_map

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")


def test_results_come_in_order_from_as_many_processes():
    squares, workers = zip(*forked_map(lambda n: (n * n, os.getpid()), range(7), 3), strict=True)
    assert squares == (0, 1, 4, 9, 16, 25, 36)
    assert len(set(workers) - {os.getpid()}) == 3


def test_an_error_is_raised_once_as_itself(capfd):
    with pytest.raises(ZeroDivisionError):
        list(forked_map(lambda n: 1 / n, [2, 1, 0, 3], 2))
    assert not capfd.readouterr().err


def test_the_work_of_a_killed_process_is_not_lost():
    parent = os.getpid()

    def work(number):
        if number == 1 and os.getpid() != parent:
            signal.raise_signal(signal.SIGKILL)
        return -number

    assert list(forked_map(work, range(5), 2)) == [0, -1, -2, -3, -4]


def test_closing_ends_the_processes():
    before = set(multiprocessing.active_children())
    results = forked_map(lambda n: n and signal.pause(), range(4), 2)
    assert next(results) == 0 and len(set(multiprocessing.active_children()) - before) == 2
    results.close()
    assert set(multiprocessing.active_children()) <= before
