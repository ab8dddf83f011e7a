"""What the functions accept, and what they refuse."""

import numpy as np
import pytest
from vmf.reference import axis, unit

from derivable import vmf, vmf_mixture

X, MU = unit(np.random.default_rng(0), 2, 4, 3)
KAPPA = np.array([0.0, 0.3, 5.0, 800.0])
WEIGHTS = np.array([0.1, 0.2, 0.3, 0.4])

TAKE_MU_AND_KAPPA = [
    lambda mu, kappa: vmf.logpdf(X, mu, kappa),
    lambda mu, kappa: vmf.pdf(X, mu, kappa),
    lambda mu, kappa: vmf.logpdf_grad(X, mu, kappa),
    lambda mu, kappa: vmf.sample(mu, kappa, size=2),
    lambda mu, kappa: vmf.kl(mu, kappa, MU, KAPPA),
    lambda mu, kappa: vmf.kl(MU, KAPPA, mu, kappa),
    lambda mu, kappa: vmf_mixture.logpdf(X, mu, kappa, weights=WEIGHTS),
    lambda mu, kappa: vmf_mixture.logpdf_grad(X, mu, kappa, logits=WEIGHTS),
    lambda mu, kappa: vmf_mixture.responsibilities(X, mu, kappa, weights=WEIGHTS),
    lambda mu, kappa: vmf_mixture.sample(mu, kappa, weights=[1, 0, 0, 0]),
]
OF_KAPPA = [vmf.log_normalizer, vmf.entropy, vmf.mean_resultant, vmf.circular_variance]


@pytest.mark.parametrize("call", TAKE_MU_AND_KAPPA)
@pytest.mark.parametrize("bad", [-1e-9, np.nan, np.inf])
def test_bad_kappa_is_named_with_its_index(call, bad):
    with pytest.raises(ValueError, match=r"kappa(_[pq])?\[2\]"):
        call(MU, np.where(np.arange(4) == 2, bad, KAPPA))


@pytest.mark.parametrize("call", TAKE_MU_AND_KAPPA)
@pytest.mark.parametrize("scale", [0, 0.98, 1.02, np.nan])
def test_mu_off_the_sphere_is_named_with_its_index(call, scale):
    with pytest.raises(ValueError, match=r"mu(_[pq])?\[1"):
        call(MU * np.array([[1], [scale], [1], [1]]), KAPPA)


@pytest.mark.parametrize("call", TAKE_MU_AND_KAPPA)
def test_a_column_of_kappas_is_refused_with_a_hint(call):
    with pytest.raises(ValueError, match=r"kappa(_[pq])?\[\.\.\., 0\]"):
        call(MU, KAPPA[:, None])


@pytest.mark.parametrize("call", TAKE_MU_AND_KAPPA)
def test_shapes_that_do_not_fit(call):
    with pytest.raises(ValueError, match="kappa"):
        call(MU, KAPPA[:3])
    with pytest.raises(ValueError, match="mu"):
        call(np.ones((4, 1)), KAPPA)


def test_x_off_the_sphere_is_refused():
    with pytest.raises(ValueError, match=r"x\[0\].*normalize"):
        vmf.logpdf(3 * X, MU, KAPPA)
    with pytest.raises(ValueError, match="x"):
        vmf.logpdf(axis(4), MU, KAPPA)


@pytest.mark.parametrize("function", OF_KAPPA)
def test_bad_dimension_or_kappa(function):
    for d in (1, 0, 2.5, "3", None):
        with pytest.raises((ValueError, TypeError), match="d "):
            function(1.0, d)
    with pytest.raises(ValueError, match="kappa"):
        function(-1, 3)
    assert function(2, np.int64(5)) == function(2.0, 5)


@pytest.mark.parametrize(
    "mix",
    [
        {},
        {"weights": WEIGHTS, "logits": WEIGHTS},
        {"weights": 2 * WEIGHTS},
        {"weights": [-0.1, 0.5, 0.3, 0.3]},
        {"weights": [0.5, 0.5]},
        {"logits": [-np.inf] * 4},
    ],
)
def test_bad_mixing_proportions(mix):
    with pytest.raises((ValueError, TypeError), match=r"weights|logits"):
        vmf_mixture.logpdf(X, MU, KAPPA, **mix)
    with pytest.raises((ValueError, TypeError), match=r"weights|logits"):
        vmf_mixture.sample(MU, KAPPA, **mix)


def test_nan_in_x_spoils_its_own_row_alone():
    x = X.copy()
    x[1, 2] = np.nan
    for values in (
        vmf.logpdf(x, MU, KAPPA),
        vmf.logpdf(x, MU, 0),
        vmf_mixture.logpdf(x, MU, KAPPA, weights=WEIGHTS),
    ):
        assert np.isnan(values).tolist() == [False, True, False, False]


def test_empty_batches():
    assert vmf.logpdf(X[:0], MU[0], 1).shape == (0,)
    assert vmf.entropy([], 7).shape == (0,)
    assert vmf.logpdf_grad(X[:0], MU[0], 1.0).mu.tolist() == [0, 0, 0]
    assert vmf_mixture.responsibilities(X[:0], MU, KAPPA, weights=WEIGHTS).shape == (0, 4)


def test_lists_integers_strides_and_read_only_arrays():
    expected = vmf.logpdf(X, axis(3), 2.0)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    for x in (X.tolist(), frozen, np.repeat(X, 2, axis=1)[:, ::2]):
        np.testing.assert_allclose(vmf.logpdf(x, [1, 0, 0], 2), expected, rtol=1e-14)


def test_leading_axes_broadcast():
    table = vmf.logpdf(X[:, None], MU, KAPPA)
    assert table.shape == (4, 4)
    assert table[1, 3] == pytest.approx(vmf.logpdf(X[1], MU[3], KAPPA[3]))
    by_kappa = vmf.logpdf(X, MU[0], KAPPA[:2, None])
    assert by_kappa[1, 3] == pytest.approx(vmf.logpdf(X[3], MU[0], KAPPA[1]))


def test_float32_stays_float32_beside_python_numbers():
    x, mu = X.astype(np.float32), MU.astype(np.float32)
    results = [vmf.pdf(x, mu, 2), vmf.kl(x, 1.0, mu, 2.0), vmf.sample(mu, 2.0)]
    results += [*vmf.logpdf_grad(x, mu, 2.0), vmf_mixture.pdf(x, mu, 2.0, weights=[0.25] * 4)]
    assert {result.dtype for result in results} == {np.dtype(np.float32)}
