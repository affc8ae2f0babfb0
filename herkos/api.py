"""The public functions. Whichever engine fails, their callers see a HerkosError."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from herkos import scanning, selecting, verifying
from herkos.errors import HerkosError, expected_failures
from herkos.scanning import Finding, Report
from herkos.selecting import Selection
from herkos.verifying import Verdict

__all__ = ["Finding", "HerkosError", "Report", "Selection", "Verdict", "scan", "select", "verify"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _public(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @wraps(function)
    def translated(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except expected_failures() as error:
            raise HerkosError(str(error)) from error

    return translated


scan = _public(scanning.scan)
select = _public(selecting.select)
verify = _public(verifying.verify)
