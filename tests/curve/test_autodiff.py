"""Every derivative against PyTorch's autograd of the textbook formulas, which share no code."""

import math

import numpy as np
import pytest

from derivable import curve

torch = pytest.importorskip("torch")

N, D = 7, 3


def wiener(t, u):
    a, b = torch.maximum(t, u), torch.minimum(t, u)
    return 0.7 * ((a - b) * b**2 / 2 + b**3 / 3) + 2 * t * u + 5


def matern(order, t, u):
    r = math.sqrt(order) * (t - u).abs() / 2.5
    return 4 * (1 + r + (order == 5) * r**2 / 3) * torch.exp(-r)


CASES = {
    "wiener": (curve.IntegratedWiener(0.7, 2, 5), False, wiener),
    "dense wiener": (curve.IntegratedWiener(0.7, 2, 5), True, wiener),
    "rbf": (curve.RBF(4, 2), False, lambda t, u: 4 * torch.exp(-((t - u) ** 2) / 8)),
    "matern 3/2": (curve.Matern32(4, 2.5), False, lambda t, u: matern(3, t, u)),
    "matern 5/2": (curve.Matern52(4, 2.5), False, lambda t, u: matern(5, t, u)),
}


def expected_length(delta, cov, isotropic):
    """E|z| = ∫ (1 − E exp(−s|z|²)) s^(−3/2) ds / 2√π, by the trapezoid rule in log s."""
    s = torch.exp(torch.arange(-50.0, 50.0, 0.25, dtype=torch.float64))[:, None]
    if isotropic:  # equal eigenvalues have no gradient
        variances, squares = torch.einsum("iaa->ia", cov), delta**2
    else:
        variances, axes = torch.linalg.eigh(cov)
        squares = (axes.mT @ delta[:, :, None])[:, :, 0] ** 2
    spread = 2 * s[:, :, None] * variances
    exponent = (torch.log1p(spread) / 2 + s[:, :, None] * squares / (1 + spread)).sum(-1)
    return (-torch.expm1(-exponent) / s.sqrt()).sum(0) * 0.25 / (2 * math.sqrt(math.pi))


def textbook(t, y, kernel, views, isotropic):
    """The mean, the log-likelihood and the energies, when `views @ y` has unit noise."""
    prior = torch.kron(kernel(t[:, None], t), torch.eye(D, dtype=torch.float64))
    seen = views @ prior @ views.T + torch.eye(len(views), dtype=torch.float64)
    gain = prior @ views.T @ torch.linalg.inv(seen)
    mean = (gain @ views @ y.ravel()).reshape(N, D)
    cov = (prior - gain @ views @ prior).reshape(N, D, N, D).diff(dim=0).diff(dim=2)
    cov = torch.einsum("iaib->iab", cov)
    delta, gaps = mean.diff(dim=0), t.diff()
    squared = (delta**2).sum(1) + torch.einsum("iaa->i", cov)
    density = torch.distributions.MultivariateNormal(0 * seen[0], (seen + seen.T) / 2)
    return {
        "jacobian": mean,
        "likelihood": density.log_prob(views @ y.ravel()) + torch.logdet(views @ views.T) / 2,
        "exact": ((expected_length(delta, cov, isotropic) - gaps) ** 2).sum(),
        "rms": ((squared.sqrt() - gaps) ** 2).sum(),
        "mean": ((delta.norm(dim=1) - gaps) ** 2).sum(),
        "squared": ((squared - gaps**2) ** 2).sum(),
    }


@pytest.mark.parametrize("rank", [3, 2], ids=["isotropic", "rank 2"])
@pytest.mark.parametrize("case", CASES)
def test_derivatives_agree_with_autograd(case, rank):
    kernel, dense, torch_kernel = CASES[case]
    rng = np.random.default_rng(3)
    t = np.cumsum(rng.uniform(0.3, 1.5, N))
    y = 2 * np.sin(t[:, None] / 2 + np.arange(D)) + rng.normal(0, 0.2, (N, D))
    views = np.linalg.qr(rng.normal(size=(N, D, D)))[0][:, :rank] / 0.2
    options = {"noise": 0.2} if rank == D else {"precision": views.mT @ views}
    posterior = curve.posterior(t, y, kernel, dense=dense, **options)

    indices = torch.tensor(t, requires_grad=True)
    stacked = torch.block_diag(*torch.tensor(views))
    for name, value in textbook(indices, torch.tensor(y), torch_kernel, stacked, rank == D).items():
        rows = [torch.autograd.grad(x, indices, retain_graph=True)[0] for x in value.ravel()]
        expected = torch.stack(rows).reshape(*value.shape, N).numpy()
        if name == "jacobian":
            ours = curve.ValueAndGradient(posterior.mean(), posterior.mean_jacobian())
        elif name == "likelihood":
            ours = posterior.log_marginal_likelihood()
        else:
            ours = posterior.length_energy(name)
        np.testing.assert_allclose(ours.value, value.detach().numpy(), rtol=1e-8, err_msg=name)
        tolerance = 1e-8 * np.abs(expected).max()
        np.testing.assert_allclose(ours.grad, expected, rtol=0, atol=tolerance, err_msg=name)
