"""An Information-Ordered Bottleneck (Ho et al. 2023): one autoencoder at every width up to 8."""

import time
from itertools import pairwise
from typing import Any

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import needs_extra
from dustlaw.progress import progress_bar

with needs_extra("derive"):
    import jax
    import jax.numpy as jnp
    import optax

MAX_WIDTH, HIDDEN, COMPONENTS = 8, 64, 24
BATCH_PER_WIDTH, STEPS_PER_EPOCH, MAX_EPOCHS, PATIENCE = 32, 500, 200, 10
LEARNING_RATE, L2_PENALTY, COVARIANCE_PENALTY = 3e-3, 1e-3, 1e-2
PRECISION = 1e-5  # of the total variance: errors below it count as none
MASKS = np.tril(np.ones((MAX_WIDTH, MAX_WIDTH), dtype=np.float32))[:, None, :]
ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


def _network(layers: Any, x: Any) -> Any:
    """Three layers, beside a linear path that starts the whole as PCA."""
    hidden = x
    for weights, bias in layers["hidden"][:-1]:
        hidden = jax.nn.silu(hidden @ weights + bias)
    return hidden @ layers["hidden"][-1][0] + layers["hidden"][-1][1] + x @ layers["linear"]


def _decode(net: Any, latents: Any, mask: Any) -> Any:
    inputs = jnp.concatenate([latents * mask, jnp.broadcast_to(mask, latents.shape)], axis=-1)
    return _network(net["decoder"], inputs)


def _ln_error(net: Any, x: Any, floor: Any) -> tuple[Any, Any]:
    """Return the log squared error of (widths, curves, components), and the latents."""
    latents = _network(net["encoder"], x)
    error = jnp.mean(jnp.sum((_decode(net, latents, MASKS) - x) ** 2, axis=-1), axis=-1)
    return jnp.mean(jnp.log(error + floor)), latents.reshape(-1, MAX_WIDTH)


def _loss(net: Any, x: Any, floor: Any) -> Any:
    ln_error, latents = _ln_error(net, x, floor)
    covariance = jnp.cov(latents.T) * (1 - jnp.eye(MAX_WIDTH))
    return (
        ln_error + L2_PENALTY * jnp.mean(latents**2) + COVARIANCE_PENALTY * jnp.mean(covariance**2)
    )


@jax.jit
def _epoch(net: Any, state: Any, batches: Any, floor: Any, rate: Any) -> Any:
    def step(carry: Any, x: Any) -> Any:
        updates, new_state = ADAM.update(jax.grad(_loss)(carry[0], x, floor), carry[1])
        return (jax.tree.map(lambda p, d: p - rate * d, carry[0], updates), new_state), None

    return jax.lax.scan(step, (net, state), batches)[0]


@jax.jit
def _refined_errors(net: Any, x: Any, mask: Any) -> Any:
    """Return each curve's least squared error, by Gauss-Newton steps from the encoder's latents."""

    def one(point: Any) -> Any:
        def residual(z: Any) -> Any:
            return _decode(net, z, mask) - point

        def step(z: Any, damping: Any) -> Any:
            r, jacobian = residual(z), jax.jacfwd(residual)(z)
            normal = jacobian.T @ jacobian
            normal += jnp.diag(damping * jnp.diag(normal) + 1e-12)
            trial = z - jnp.linalg.solve(normal, jacobian.T @ r)
            return jnp.where(jnp.sum(residual(trial) ** 2) < r @ r, trial, z), None

        dampings = jnp.array([1e-4, 1e-1, 1e-4, 1e-2, 1e-4])
        return jnp.sum(
            residual(jax.lax.scan(step, _network(net["encoder"], point), dampings)[0]) ** 2
        )

    return jax.vmap(one)(x)


class Autoencoder:
    """Trained on the leading principal components of some curves, scaled to unit total variance."""

    def __init__(self, training: Array, rng: np.random.Generator) -> None:
        self._mean, self._rng = training.mean(axis=0), rng
        variances, axes = np.linalg.eigh(np.cov(training.T))
        self._scale = np.sqrt(variances.sum()) or 1.0
        self._axes = np.pad(axes[:, ::-1], [(0, 0), (0, COMPONENTS)])[:, :COMPONENTS]
        shares = np.pad(variances[::-1], (0, COMPONENTS)) / self._scale**2
        self._floor = PRECISION + shares[COMPONENTS:].sum()
        self._training = self._project(training)[0]
        spread, leading = np.sqrt(shares[:MAX_WIDTH] + 1e-4), np.eye(COMPONENTS, MAX_WIDTH)
        self._net = {
            "encoder": self._layers(leading / spread),
            "decoder": self._layers(np.vstack([(leading * spread).T, 0 * leading.T])),
        }

    def _layers(self, linear: Array) -> Any:
        sizes = list(pairwise([len(linear), HIDDEN, HIDDEN, linear.shape[1]]))
        hidden = [(self._rng.normal(0, a**-0.5, (a, b)), np.zeros(b)) for a, b in sizes]
        hidden[-1][0][:] = 0
        return jax.tree.map(lambda a: a.astype(np.float32), {"hidden": hidden, "linear": linear})

    def _project(self, curves: Array) -> tuple[Array, Array]:
        """Return the leading components, and the squared length of the rest."""
        scaled = (curves - self._mean) / self._scale
        x = scaled @ self._axes
        return x.astype(np.float32), np.sum(scaled**2, axis=1) - np.sum(x**2, axis=1)

    def train(self, validation: Array, seconds: float, progress: bool) -> bool:
        """Train until the validation error stops falling; return whether that came in time."""
        x = np.broadcast_to(x := self._project(validation)[0], (MAX_WIDTH, *x.shape))
        net, state, rate = self._net, ADAM.init(self._net), LEARNING_RATE
        best, stalled, deadline = np.inf, 0, time.monotonic() + seconds
        with progress_bar("Training", None, "epochs", progress) as bar:
            for _ in range(MAX_EPOCHS):
                if stalled == PATIENCE:
                    break
                if time.monotonic() > deadline:
                    return False
                rows = self._rng.integers(
                    len(self._training), size=(STEPS_PER_EPOCH, MAX_WIDTH, BATCH_PER_WIDTH)
                )
                net, state = _epoch(net, state, self._training[rows], self._floor, rate)
                error = float(jax.jit(_ln_error)(net, x, self._floor)[0])
                stalled = 0 if error < best - 2e-3 else stalled + 1
                rate *= 0.5 if stalled and stalled % 3 == 0 else 1
                if error < best:
                    best, self._net = error, net
                bar.update()
        return True

    def errors(self, curves: Array) -> dict[str, Array]:
        """Return the (widths, curves) mean squared errors of this and of PCA, from width 0."""
        x, rest = self._project(curves)
        pca = np.cumsum(x[:, ::-1].astype(float) ** 2, axis=1)[:, ::-1].T[: MAX_WIDTH + 1]
        own = [pca[0], *(np.asarray(_refined_errors(self._net, x, mask[0])) for mask in MASKS)]
        per_point = self._scale**2 / curves.shape[1]
        return {"iob": (own + rest) * per_point, "pca": (pca + rest) * per_point}

    def noise_contrast(self, curves: Array) -> float:
        """Return the variance left at the noisiest wavelength, over the mean for all."""
        fitted = np.asarray(_decode(self._net, self.latents(curves), MASKS[-1, 0]))
        residuals = (curves - self._mean) / self._scale - fitted @ self._axes.T
        squares = residuals**2 + PRECISION / curves.shape[1]
        return float(np.max(np.mean(squares / squares.mean(axis=1, keepdims=True), axis=0)))

    @property
    def precision(self) -> float:
        """The mean squared error below which no gain counts."""
        return float(PRECISION * self._scale**2 / len(self._mean))

    def latents(self, curves: Array) -> Array:
        """Return the (curves, 8) latents, most informative first."""
        return np.asarray(_network(self._net["encoder"], self._project(curves)[0]))
