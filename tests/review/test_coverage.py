"""The audit's intervals hold with copies, with groups, and with a reviewer who skips."""

import numpy as np
import pytest

from benchmarks.audits import audits

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("setting", ["same", "skips and copies"])
def test_intervals_hold_and_no_target_is_vouched_for_falsely(setting):
    accuracy, shares, vouched = np.mean([*audits(setting, 50)], axis=0)
    assert accuracy >= 0.92 and shares >= 0.92 and vouched <= 0.05
