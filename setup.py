from setuptools import setup

setup(cffi_modules=["cffi_build/build.py:builder"])
