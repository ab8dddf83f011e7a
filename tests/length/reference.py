"""Expected lengths in mpmath, by other formulas than those that the library uses."""

import mpmath as mp


def chi_mean(r, sigma, d):
    """The noncentral chi mean."""
    with mp.workdps(40):
        r, sigma, d = mp.mpf(float(r)), mp.mpf(float(sigma)), mp.mpf(d)
        if not sigma:
            return float(r)
        factor = mp.sqrt(2) * sigma * mp.gamma((d + 1) / 2) / mp.gamma(d / 2)
        if d < 1000:
            return float(factor * mp.hyp1f1(-0.5, d / 2, -((r / sigma) ** 2) / 2))
        return _laplace([(1, r**2, sigma**2), (d - 1, 0, sigma**2)])


def expected(delta, variances):
    """For independent axes."""
    with mp.workdps(40):
        pairs = zip(delta, variances, strict=True)
        return _laplace([(1, mp.mpf(mean) ** 2, mp.mpf(variance)) for mean, variance in pairs])


def expected_for_cov(delta, cov):
    with mp.workdps(40):
        variances, axes = mp.eigsy(mp.matrix(cov.tolist()))
        return expected(axes.T * mp.matrix(delta.tolist()), [max(v, 0) for v in variances])


def _laplace(axes):
    """The integral of (1 − E exp(−sL²)) / s^(3/2), for (count, squared mean, variance) triples."""
    total = sum(count * (square + variance) for count, square, variance in axes)

    def integrand(log_s):
        s = mp.exp(log_s) / total
        exponent = sum(
            count * (mp.log1p(2 * s * variance) / 2 + s * square / (1 + 2 * s * variance))
            for count, square, variance in axes
        )
        return -mp.expm1(-exponent) * mp.exp(-log_s / 2)

    area = mp.fsum(integrand(mp.mpf(k) / 4) for k in range(-320, 321)) / 4
    return float(mp.sqrt(total) * area / (2 * mp.sqrt(mp.pi)))
