"""Hands the requirements, extras and console scripts in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

settings = ConfigParser(delimiters=["="])
settings.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")

setup(
    install_requires=settings["install"]["requirements"].split(),
    extras_require={name: packages.split() for name, packages in settings["extras"].items()},
    entry_points={
        "console_scripts": settings["install"]["console_scripts"].split(),
        "nbdev": ["kddnb=kddnb._modidx:d"],
    },
)
