from dataclasses import dataclass

import numpy as np

from dask_diffhub.compute.realigning import realigned


@dataclass(frozen=True)
class Shared:
    groups: list
    name: str


def test_only_what_holds_a_misaligned_array_is_copied():
    sound = np.arange(6.0).reshape(2, 3)
    odd = np.frombuffer(b"x" + sound.tobytes(), offset=1).reshape(3, 2, order="F")
    given = (Shared([sound, odd], "a"), Shared([sound], "b"))
    mended, untouched = realigned(given)
    assert untouched is given[1]
    assert mended.groups[0] is sound
    assert mended.groups[1].flags.aligned
    assert mended.groups[1].flags.f_contiguous
    np.testing.assert_array_equal(mended.groups[1], odd)
    assert not given[0].groups[1].flags.aligned
