"""Semi-supervised hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import check_flag, check_number, with_parameters
from hashweave.hashers.numerics.labels import Labels, signed_weights
from hashweave.hashers.numerics.pca import fix_signs, top_eigenpairs
from hashweave.hashers.numerics.rotation import random_rotation
from hashweave.hashers.numerics.subspace import Subspace
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Matrix


@with_parameters
class SSH(SupervisedHasher):
    """Semi-supervised hashing (Wang, Kumar and Chang, 2012): PCA, bent toward the labels.

    The planes W maximise tr(WᵀMW) − rho/2·‖WᵀW − I‖², where M = XᵀSX + eta·C. S is positive for the
    similar pairs among `n_samples` labelled rows and negative for the rest, and C is the covariance
    of all rows. With `rho=None` the planes are held orthogonal, and are M's top eigenvectors U.
    Otherwise they are U·(I + Λ/rho)^½·R for any rotation R, and R is drawn at random. With
    `rotate=False` they are the paper's L·U, where L is the Cholesky factor of I + M/rho.

    Departures: the random rotation, which evens the bits out and so scores higher than the paper's
    form. Similar pairs, dissimilar pairs and rows each enter as a mean, not a sum, and `rho` is a
    share of M's top eigenvalue, so that no parameter depends on the amount of data. The planes lie
    among the leading principal components, which are also the columns that L is taken in.
    """

    eta: float = 0.1
    rho: float | None = 0.1
    rotate: bool = True
    n_samples: int = 4000

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        eta = check_number("eta", self.eta, positive=False)
        rho = None if self.rho is None else check_number("rho", self.rho)
        rotate = check_flag("rotate", self.rotate) and rho is not None
        if not rotate:
            self._need_columns(data.shape[1])
        rows, similar = labels.sample(self.n_samples, rng)
        space = Subspace.of(data, self.n_bits, rng)
        points = space.coordinates(data[rows]).astype(np.float32)
        adjusted = points.T @ (signed_weights(similar) @ points) + eta * np.diag(space.variances)
        values, vectors = top_eigenpairs(adjusted, len(adjusted))
        top = fix_signs(vectors[:, : self.n_bits])
        if rho is not None:
            # The paper asks for a rho that keeps these positive.
            gains = np.maximum(1 + values / (rho * max(abs(values[0]), 1e-12)), 1e-9)
            if rotate:
                rotation = random_rotation(top.shape[1], self.n_bits, rng)
                return space.planes(top * np.sqrt(gains[: self.n_bits]) @ rotation)
            upper = np.linalg.qr((vectors * np.sqrt(gains)).T).R
            top = upper.T * np.sign(upper.diagonal()) @ top  # Cholesky's factor, however singular
        return space.planes(top @ np.eye(top.shape[1], self.n_bits))
