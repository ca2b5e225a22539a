"""Copies plotly.js into the package as it is built. Everything else is in pyproject.toml.

The pages need only that script, which is a thirteenth of the `plotly` package that carries it.
"""

from importlib.metadata import distribution
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithPlotly(build_py):
    def run(self) -> None:
        super().run()
        script = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
        root = Path(__file__).parent if self.editable_mode else Path(self.build_lib)
        self.copy_file(str(script), str(root / "labeler/web/dashboard/plotly.min.js"))


setup(cmdclass={"build_py": BuildWithPlotly})
