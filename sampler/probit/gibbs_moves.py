"""The classic draws of B and of Σ given all the latents.

They shift all items at once, which the item-by-item moves do slowly when correlations are strong.
"""

import numpy as np

from sampler.probit.chain import Chain, Model, residual_chunks
from sampler.protocol import Array


def move_coefficients_and_covariance(
    generator: np.random.Generator, model: Model, chain: Chain
) -> None:
    products = sum(columns @ columns.T for _, columns in residual_chunks(chain))
    for term in range(chain.coefficients.shape[1]):
        _move_term(generator, model, chain, term, products)
    _move_covariance(generator, model, chain, products)


def _move_term(
    generator: np.random.Generator, model: Model, chain: Chain, term: int, products: Array
) -> None:
    """Draw one column of B, and keep `products`, the cross-products of (e, x), up to date."""
    coefficients, items = chain.coefficients, len(chain.coefficients)
    column = items + term
    precision = products[column, column] * chain.precision + np.diag(
        model.beta_precision[:, term, term]
    )
    gradient = chain.precision @ products[:items, column] + model.beta_shift[:, term]
    gradient -= np.vecdot(model.beta_precision[:, term], coefficients)
    if model.beta_coupling.size:
        precision += model.beta_coupling[:, term, :, term]
        gradient -= np.tensordot(model.beta_coupling[:, term], coefficients)
    noise = np.linalg.cholesky(precision) @ generator.standard_normal(items)
    change = np.linalg.solve(precision, gradient + noise)
    coefficients[:, term] += change
    products[:items] -= np.outer(change, products[column])
    products[:, :items] -= np.outer(products[:, column], change)


def _move_covariance(
    generator: np.random.Generator, model: Model, chain: Chain, products: Array
) -> None:
    """Draw Σ from its inverse-Wishart, by Bartlett's decomposition."""
    items = len(chain.coefficients)
    bartlett = np.tril(generator.standard_normal((items, items)), -1)
    np.fill_diagonal(
        bartlett, np.sqrt(generator.chisquare(model.df + model.respondents - np.arange(items)))
    )
    root = np.linalg.solve(bartlett, np.linalg.cholesky(model.scale + products[:items, :items]).T)
    inverse_root = np.linalg.inv(root)
    chain.covariance[:] = root.T @ root
    chain.precision[:] = inverse_root @ inverse_root.T
