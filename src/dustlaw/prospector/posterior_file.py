"""A fit as a file that Prospector's ``results_from`` opens. It holds no pickles."""

import io
import json
from pathlib import Path

import h5py
import numpy as np

from dustlaw.evidence import Fit
from dustlaw.files import write_atomically
from dustlaw.prospector.direct import DirectProblem
from dustlaw.prospector.observations import PROSPECTOR_2


def write_posterior(fit: Fit, problem: DirectProblem, path: Path) -> None:
    """Store the equally weighted samples and the data, in the installed Prospector's layout."""
    model, obs, image = problem.model, problem.observations.obs, io.BytesIO()
    chain = np.transpose([fit.samples[name] for name in problem.names])
    ln_likelihood = fit.samples["ln_likelihood"]
    sampling = {
        "chain": chain,
        "weights": np.full(len(chain), 1 / len(chain)),
        "lnlikelihood": ln_likelihood,
        "lnprobability": ln_likelihood + model.prior_product(chain),
        "logz": [fit.ln_z],
        "logzerr": [fit.ln_z_err],
    }
    with h5py.File(image, "w") as file:
        file.attrs["run_params"] = json.dumps({"dustlaw": fit.settings})
        if PROSPECTOR_2:
            from prospect.io.write_results import chain_to_struct, write_obs_to_h5

            sampling |= {"chain": chain_to_struct(chain, model), "unstructured_chain": chain}
            write_obs_to_h5(file, problem.observations.as_given)
        else:
            group = file.create_group("obs")
            for key, value in obs.items():
                if key == "filters" and value is not None:
                    group.attrs[key] = json.dumps(obs["filternames"])
                elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
                    group[key] = value
                else:
                    group.attrs[key] = json.dumps(value, default=str)
        group = file.create_group("sampling")
        group.update(sampling)
        group.attrs["theta_labels"] = json.dumps(problem.names)
        group.attrs["sampling_duration"] = json.dumps(fit.seconds)
    write_atomically(path, image.getvalue())
