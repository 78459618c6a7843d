import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path

from models.regression.plots import credible_regions


@pytest.mark.parametrize("correlation", [0, -0.9999])
def test_joint_regions_hold_their_share_of_a_known_normal(correlation):
    covariance, count = [[1, correlation], [correlation, 1]], 20_000
    draws, fresh = np.random.default_rng(0).multivariate_normal([50, 0], covariance, (2, count))
    regions = credible_regions(*draws.T)
    axes = Figure().add_subplot()
    contours = axes.contour(regions.x, regions.y, regions.density, regions.levels)
    for mass, outlines in zip((0.955, 0.683), contours.allsegs, strict=True):
        share = np.any([Path(each).contains_points(fresh) for each in outlines], axis=0).mean()
        assert abs(share - mass) < 4 * np.sqrt(2 * mass * (1 - mass) / count)


def test_joint_regions_keep_two_modes_apart():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(2, 4000))
    regions = credible_regions(x + generator.choice([-8, 8], 4000), y)
    assert regions.density[np.abs(regions.x) < 1].max() < regions.levels[0]
