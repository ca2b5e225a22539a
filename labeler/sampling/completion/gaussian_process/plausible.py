"""Other labelings of the pool that the answers allow, drawn from the completion's posterior."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from labeler.sampling.completion.answers import Rows
from labeler.sampling.completion.complete import Completion
from labeler.sampling.completion.gaussian_process.kernels import Pairs
from labeler.sampling.completion.gaussian_process.model import Model
from labeler.sampling.completion.gaussian_process.planning import posterior_covariance
from labeler.sampling.threads import one_thread

REDRAWN = 1000
"""At most this many of the least sure items are drawn afresh. The rest keep their label."""
UNSURE_BELOW = 0.999


@one_thread
def plausible_labels(
    completion: Completion, model: Model, rows: Rows, draws: int, random: np.random.Generator
) -> NDArray[np.int32]:
    """(draws, rows): neighbours change together, so a draw moves the boundary as a whole."""
    labels = np.tile(completion.labels[rows], (draws, 1))
    confidence = np.where(np.isin(rows, model.answers.items), 1, completion.confidence[rows])
    unsure = np.argsort(confidence, kind="stable")[:REDRAWN]
    unsure = unsure[confidence[unsure] < UNSURE_BELOW]
    if not len(unsure):
        return labels
    field = model.best
    mean, _ = field.scores(Pairs(model.anchors, rows[unsure], model.answers.items))
    covariance = posterior_covariance(model, rows[unsure]) + field.kernel.blur * np.eye(len(unsure))
    root = linalg.cholesky(covariance, lower=True, check_finite=False)
    values = mean + root @ random.normal(size=(draws, *mean.shape))
    winners = (values[..., 0] > 0).astype(int) if mean.shape[1] == 1 else values.argmax(axis=2)
    labels[:, unsure] = model.classes[winners]
    return labels
