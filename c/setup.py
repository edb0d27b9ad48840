"""The two settings of the cffi binding that pyproject.toml cannot hold."""

from pathlib import Path

from setuptools import setup

# By its path, because a package index may hold a stranger's project under the name.
CHECKOUT = Path(__file__).resolve().parents[1]

setup(
    cffi_modules=["python/build_extension.py:ffi"],
    install_requires=["cffi>=1.17", f"wkflow @ {CHECKOUT.as_uri()}"],
)
