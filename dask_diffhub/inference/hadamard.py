"""Nearly normal multipliers from randomized Walsh–Hadamard transforms, which can be applied in N log N.

The scores get random signs and places in some chunks of 256, and each chunk is transformed once. A round of
256 draws then shuffles each chunk, gives it random signs, adds the chunks up and transforms their sum. With
one transform alone the multipliers would be signs, whose tails are too light.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

CHUNK = 256


@dataclass(frozen=True)
class Transforms:
    # For each score: its place in the chunks, and its sign.
    places: np.ndarray
    signs: np.ndarray
    # Rounds × chunks × 256: which entry of a transformed chunk goes where in the sum, and with what sign.
    orders: np.ndarray
    round_signs: np.ndarray
    # The transforms keep the length of the multipliers, and normal ones vary in it. Each draw is scaled so.
    radii: np.ndarray

    @classmethod
    def drawn(cls, rng: np.random.Generator, count: int, draws: int) -> "Transforms":
        def signs(*shape: int) -> np.ndarray:
            return rng.choice(np.array([-1, 1], np.float32), shape)

        shape = -(-draws // CHUNK), -(-count // CHUNK), CHUNK
        room = shape[1] * CHUNK
        return cls(
            rng.permutation(room)[:count],
            signs(count),
            rng.permuted(np.broadcast_to(np.arange(CHUNK, dtype=np.int32), shape), axis=2).copy(),
            signs(*shape),
            # The first transform multiplies lengths by the root of the chunk's size.
            np.sqrt(rng.chisquare(room, draws) / room / CHUNK).astype(np.float32),
        )

    def matrix(self) -> np.ndarray:
        """Scores × draws: the multipliers that do the same in a plain product."""
        transform, (chunk, place) = hadamard(CHUNK, np.float32), np.divmod(self.places, CHUNK)
        rounds = [
            (transform[place[:, None], orders[chunk]] * signs[chunk]) @ transform
            for orders, signs in zip(self.orders, self.round_signs, strict=True)
        ]
        return np.hstack(rounds)[:, : len(self.radii)] * self.signs[:, None] * self.radii
