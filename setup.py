import os
import shutil

from setuptools import setup

# Windows' default compiler, MSVC, lacks the vector extensions that the simulator is written in.
use_mingw = os.name == "nt" and shutil.which("gcc")

setup(
    cffi_modules=["cffi_build/build.py:builder"],
    options={"build_ext": {"compiler": "mingw32"}} if use_mingw else {},
)
