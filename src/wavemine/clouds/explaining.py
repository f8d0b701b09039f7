"""Why a group of clouds, or one strange cloud, differs from the rest of its collection."""

from typing import NamedTuple

import numpy as np

from wavemine.clouds.boxes import Boxes
from wavemine.clouds.collection import Clouds
from wavemine.clouds.peers import MIN_CLOUDS, Peers, reference_members
from wavemine.clouds.regions import Region
from wavemine.clouds.space import Space
from wavemine.clouds.tally import Tally
from wavemine.core.arrays import Floats, Ints
from wavemine.core.parallel import slices, thread_map

REGIONS = 3
BLOCK_BOXES = 2**20  # shares held at once


class Reason(NamedTuple):
    regions: tuple[Region, ...]
    peer: int  # an ordinary cloud of its kind, to draw it against


class Explainer:
    def __init__(self, space: Space, clouds: Clouds, seed: int) -> None:
        self._space, self._seed = space, seed
        self._boxes = Boxes(space.views, clouds, seed)
        self._everything = self._boxes.total(np.arange(len(clouds)))

    def group(self, members: Ints) -> tuple[Region, ...]:
        """Where the rows of these clouds lie, against all other rows."""
        if len(members) in (0, len(self._boxes.tally)):
            return ()
        own = self._boxes.total(members)
        share, other = self._boxes.shares(np.array([own, self._everything - own]))
        return self._boxes.best(self._boxes.merit(share, other), share, other, REGIONS)

    def outliers(self, tally: Tally, members: Ints) -> list[Reason]:
        """As `group` for each cloud alone, but only where it also differs from its peers.

        Without that, the regions would describe the cloud's cluster and not its fault.
        """
        if len(tally) < MIN_CLOUDS:
            return [Reason(self.group(one), (one[0] + 1) % len(tally)) for one in members[:, None]]
        boxes, references = self._boxes, reference_members(len(tally), self._seed)
        peers = Peers.among(self._space, tally, self._seed)

        def explain(block: slice) -> list[Reason]:
            own = boxes.tally.counts(members[block])
            near = references[peers.of(self._space.vectors(tally, members[block]))]
            usual: Floats = boxes.shares(np.array([boxes.total(some) for some in near]))
            shares, others = boxes.shares(own), boxes.shares(self._everything - own)
            merits = boxes.merit(shares, others, usual)
            typical = near[np.arange(len(near)), tally.sizes[near].argmax(axis=1)].tolist()
            rows = zip(typical, merits, shares, others, strict=True)
            return [Reason(boxes.best(m, s, o, REGIONS), peer) for peer, m, s, o in rows]

        blocks = slices(len(members), max(BLOCK_BOXES // len(boxes), 1))
        return [reason for block in thread_map(explain, blocks) for reason in block]
