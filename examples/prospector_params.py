"""A Prospector parameter file with dustlaw's one line: NGC 628, from the far UV to 500 µm.

python examples/prospector_params.py brown14.ecsv results/ngc628     # see brown14.py for the table
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from prospect.models import SpecModel
from prospect.models.templates import TemplateLibrary
from prospect.sources import FastStepBasis

import dustlaw
from dustlaw.prospector import compare, use_law


def build_obs(galaxy):
    data = {"filters": galaxy.filters, "maggies": galaxy.maggies}
    data["maggies_unc"] = np.hypot(galaxy.errors, 0.05 * galaxy.maggies)
    if find_spec("prospect.observation"):  # Prospector 2
        from prospect.observation import Photometry

        (obs := Photometry(**data)).rectify()
        return [obs]
    from prospect.utils.obsutils import fix_obs

    return fix_obs(data | {"wavelength": None})


def build_model_params(galaxy):
    model_params = TemplateLibrary["alpha"]
    model_params["zred"]["init"] = galaxy.redshift.value
    model_params["lumdist"] = {"N": 1, "isfree": False, "init": galaxy.distance_mpc}
    return model_params


def build_all(table, **run_params):
    """Return what Prospector's fit_model takes."""
    galaxy = dustlaw.read_catalogue(table, Path(__file__).with_name("brown14.toml"))["NGC 0628"]
    model_params, sps = build_model_params(galaxy), FastStepBasis()
    model_params, sps = use_law(model_params, sps, "sommovigo26")  # the one line
    return build_obs(galaxy), SpecModel(model_params), sps


if __name__ == "__main__":
    obs, model, sps = build_all(sys.argv[1])
    laws = ["sommovigo26", "kriekconroy13", "calzetti00"]
    print(compare(obs, model.config_dict, sps, laws, id="NGC 628", seed=1, out=sys.argv[2]))
