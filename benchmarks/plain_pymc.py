"""The Gaussian mixture as PyMC's users write it, started at the answer so that it mixes.

LKJ priors are used because they compile fastest: a stack of Wishart covariances is never cached.
"""

import numpy as np
import pymc as pm


def plain_mixture(X, centres):
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", np.ones(len(centres)))
        means = pm.Normal(
            "means", X.mean(0), 5 * X.std(0), shape=np.shape(centres), initval=centres
        )
        components = []
        for k in range(len(centres)):
            spreads = pm.HalfNormal.dist(X.std(0))
            chol, _, _ = pm.LKJCholeskyCov(f"chol{k}", n=X.shape[1], eta=2, sd_dist=spreads)
            components.append(pm.MvNormal.dist(means[k], chol=chol))
        pm.Mixture("x", weights, components, observed=X)
    return model
