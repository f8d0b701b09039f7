import numpy as np
import pytest

import wavemine as wm

GENERATORS = pytest.mark.parametrize("make", [wm.make_gaussians, wm.make_fintime])


@GENERATORS
def test_collections_are_seeded_and_balanced(make):
    clouds, labels = make(8, 50)
    assert np.shape(clouds) == (8, 50, 3)
    assert np.unique(labels, return_counts=True)[1].tolist() == [2] * 4
    np.testing.assert_array_equal(clouds, make(8, 50)[0])
    assert not np.allclose(clouds, make(8, 50, random_state=1)[0])
    with pytest.raises(wm.InputError, match="n_points"):
        make(8, 0)


def test_the_mixtures_have_the_papers_numbers_of_gaussians():
    for cloud, expected in zip(wm.make_gaussians(4, 3000)[0], [1, 2, 8, 9], strict=True):
        counts = np.unique((cloud * 4).round(), axis=0, return_counts=True)[1]
        assert (counts > 200).sum() == expected


@GENERATORS
def test_gem_chooses_16_and_classifies_without_error(make):
    clouds, labels = make(120)
    model = wm.DMine().fit(clouds[:40], labels[:40])
    assert model.segments_ == 16
    assert model.score(clouds[40:], labels[40:]) == 1
