"""The sampler against analytic evidences."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

from dustlaw import Sampler
from dustlaw.evidence.checkpoint import Checkpoint
from dustlaw.evidence.nested import run_nested


def correlated(cube):
    covariance = 0.03**2 * (0.05 * np.eye(6) + 0.95)
    return np.atleast_1d(multivariate_normal(np.full(6, 0.5), covariance).logpdf(cube[:, :6]))


def banana(cube):
    ridge = 0.3 + 5 * (cube[:, 0] - 0.5) ** 2
    return norm.logpdf(cube[:, 0], 0.5, 0.07) + norm.logpdf(cube[:, 1], ridge, 0.002)


def two_modes(cube):
    modes = [norm.logpdf(cube[:, :3], centre, 0.02).sum(axis=1) for centre in (0.25, 0.7)]
    return logsumexp(modes, b=[[0.3], [0.7]], axis=0)


def runs(ln_likelihood, dimensions, seeds, live_points=200):
    found = [
        run_nested(ln_likelihood, dimensions, Sampler(live_points), np.random.default_rng(seed))
        for seed in range(seeds)
    ]
    return np.array([[run.ln_z, run.ln_z_err] for run in found]).T


@pytest.mark.parametrize(
    ("ln_likelihood", "dimensions"),
    [(correlated, 6), (correlated, 20), (banana, 2), (two_modes, 3)],
    ids=["correlated", "14 ignored parameters", "banana", "two modes"],
)
def test_a_normalised_likelihood_has_unit_evidence_within_the_quoted_error(
    ln_likelihood, dimensions
):
    ln_z, error = runs(ln_likelihood, dimensions, seeds=10)
    assert abs(ln_z.mean()) < 3 * error.mean() / np.sqrt(10)
    assert 0.5 < ln_z.std(ddof=1) / error.mean() < 1.6


def test_the_default_error_is_at_most_a_fifth_and_huge_evidences_do_not_overflow():
    def sharp(cube):
        return 2000 + norm.logpdf(cube, 0.5, 1e-4).sum(axis=1)

    run = run_nested(sharp, 5, Sampler(), np.random.default_rng(0))
    assert run.ln_z_err <= 0.2
    assert run.ln_z == pytest.approx(2000, abs=0.6)
    posterior = run.cube[run.resample(2000, np.random.default_rng(0))]
    np.testing.assert_allclose(posterior.std(axis=0), 1e-4, rtol=0.08)


def test_a_region_of_zero_likelihood_counts_against_the_evidence():
    def half(cube):
        return np.where(cube[:, 1] < 0.5, norm.logpdf(cube[:, 0], 0.5, 0.02), -np.inf)

    ln_z, error = runs(half, 2, seeds=4, live_points=500)
    assert ln_z.mean() == pytest.approx(np.log(0.5), abs=1.5 * error.mean())


def test_a_checkpoint_survives_a_torn_record_and_other_points(tmp_path):
    path, cube = tmp_path / "fit.checkpoint", np.random.default_rng(0).random((6, 2))
    Checkpoint(path).evaluate(lambda _: 1.0, cube)
    path.write_bytes(path.read_bytes()[:-5])
    assert list(Checkpoint(path).evaluate(lambda _: 2.0, cube)) == [1, 1, 1, 1, 1, 2]
    cube[3] = 0.5
    assert list(Checkpoint(path).evaluate(lambda _: 3.0, cube)) == [1, 1, 1, 3, 3, 3]
