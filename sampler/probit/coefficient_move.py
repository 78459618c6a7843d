"""The classic draw of B given all the latents, one term at a time.

Nearly identical items must shift their coefficients together, which no other move does.
"""

import numpy as np

from sampler.probit.chain import Chain, Model, residual_chunks


def move_coefficients(generator: np.random.Generator, model: Model, chain: Chain) -> None:
    coefficients, items = chain.coefficients, len(chain.coefficients)
    products = np.sum([columns @ columns[items:].T for _, columns in residual_chunks(chain)], 0)
    with_residuals, with_design = products[:items], products[items:]
    for term in range(coefficients.shape[1]):
        own = model.beta_precision[:, term]
        precision = with_design[term, term] * chain.precision + np.diag(own[:, term])
        gradient = chain.precision @ with_residuals[:, term]
        gradient += model.beta_shift[:, term] - np.vecdot(own, coefficients)
        if model.beta_coupling.size:
            precision += model.beta_coupling[:, term, :, term]
            gradient -= np.tensordot(model.beta_coupling[:, term], coefficients)
        noise = np.linalg.cholesky(precision) @ generator.standard_normal(items)
        change = np.linalg.solve(precision, gradient + noise)
        coefficients[:, term] += change
        with_residuals -= np.outer(change, with_design[term])
