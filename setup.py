import os
import shutil

from setuptools import find_packages, setup

# Windows' default compiler, MSVC, lacks the vector extensions that the simulator is written in.
use_mingw = os.name == "nt" and shutil.which("gcc")

setup(
    packages=[
        *find_packages("firmware", include=["modemtune*"]),
        *find_packages("host"),
        "modemtune_examples",
    ],
    package_dir={
        "modemtune": "firmware/modemtune",
        "modemtune_examples": "firmware/examples",
        "modemtune_host": "host/modemtune_host",
    },
    cffi_modules=["cffi_build/build.py:builder"],
    options={"build_ext": {"compiler": "mingw32"}} if use_mingw else {},
)
