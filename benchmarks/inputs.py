"""Random arguments of ordinary size, on which every library gives the right answer."""

import numpy as np
from scipy.special import softmax


class Inputs:
    def __init__(self, rng: np.random.Generator, dtype: str) -> None:
        self.rng, self.dtype = rng, dtype

    def real(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape).astype(self.dtype)

    def positive(self, *shape: int, low: float = 0.5, high: float = 2) -> np.ndarray:
        return np.exp(self.rng.uniform(np.log(low), np.log(high), shape)).astype(self.dtype)

    def kappa(self, *shape: int) -> np.ndarray:
        return self.positive(*shape, low=0.5, high=200)

    def unit(self, *shape: int) -> np.ndarray:
        vectors = self.rng.standard_normal(shape)
        return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(self.dtype)

    def weights(self, *shape: int) -> np.ndarray:
        return softmax(self.real(*shape), axis=-1)

    def cov(self, *shape: int) -> np.ndarray:
        """Covariance matrices of shape `(*shape, shape[-1])`."""
        root = self.rng.standard_normal((*shape, 2 * shape[-1] + 2))
        return (root @ root.mT / root.shape[-1]).astype(self.dtype)
