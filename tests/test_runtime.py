import time

from plframe import parallel_map
from plframe.runtime import using_threads


def test_results_keep_their_order():
    with using_threads(3):
        assert list(parallel_map(lambda n: time.sleep(n % 3 / 1000) or n, range(99))) == [
            *range(99)
        ]


def test_threads_do_not_run_far_ahead_of_the_caller():
    started = []
    with using_threads(2):
        results = parallel_map(started.append, range(1000))
        next(results)
        time.sleep(0.1)
        results.close()
    assert 0 < len(started) < 50
