import numpy as np

from howsure.reporting.bins import Bins


def test_bins_cut_a_lattice_evenly():
    lattice = np.arange(131) / 7
    assert len(set(Bins.over(lattice, 0, lattice[-1]).count(lattice)[2:-3])) == 1
