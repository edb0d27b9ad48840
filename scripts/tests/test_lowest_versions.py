"""tox's `lowest` run must follow the lower bounds that the package declares."""

from pathlib import Path

from nox.project import load_toml
from packaging.requirements import Requirement


def bounds(requirements, operator):
    return {
        requirement.name: specifier.version
        for requirement in map(Requirement, requirements)
        for specifier in requirement.specifier
        if specifier.operator == operator
    }


def test_each_lower_bound_is_what_tox_installs():
    file = load_toml(Path(__file__).parents[2] / "pyproject.toml")
    project, extras = file["project"], file["project"]["optional-dependencies"]
    declared = bounds([*project["dependencies"], *extras["runner"], *extras["conformance"]], ">=")
    for name in bounds(file["dependency-groups"]["test"], "=="):
        declared.pop(name, None)
    assert bounds(file["tool"]["tox"]["env"]["lowest"]["deps"], "==") == declared
