"""The classic draw of B given all the latents, one term at a time.

Nearly identical items must shift their coefficients together, which no other move does.
"""

import numpy as np

from sampler.probit.chain import Chain, Model, prior_units, residual_chunks


def move_coefficients(generator: np.random.Generator, model: Model, chain: Chain) -> None:
    coefficients, items = chain.coefficients, len(chain.coefficients)
    products = np.sum([columns @ columns[items:].T for _, columns in residual_chunks(chain)], 0)
    with_residuals, with_design = products[:items], products[items:]
    units = prior_units(model, chain)
    for term in range(coefficients.shape[1]):
        own, scaled = model.beta_precision[:, term], coefficients / units[:, None]
        precision = np.diag(own[:, term])
        gradient = model.beta_shift[:, term] - np.vecdot(own, scaled)
        if model.beta_coupling.size:
            precision += model.beta_coupling[:, term, :, term]
            gradient -= np.tensordot(model.beta_coupling[:, term], scaled)
        precision = precision / np.outer(units, units) + with_design[term, term] * chain.precision
        gradient = gradient / units + chain.precision @ with_residuals[:, term]
        noise = np.linalg.cholesky(precision) @ generator.standard_normal(items)
        change = np.linalg.solve(precision, gradient + noise)
        coefficients[:, term] += change
        with_residuals -= np.outer(change, with_design[term])
