"""Switches for anomaly detection, which holds for the whole process."""

import warnings

from ..modes import anomaly


def is_anomaly_enabled() -> bool:
    return anomaly.enabled


def is_anomaly_check_nan_enabled() -> bool:
    return anomaly.check_nan


class set_detect_anomaly:
    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = anomaly.enabled, anomaly.check_nan
        anomaly.enabled, anomaly.check_nan = mode, check_nan

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        anomaly.enabled, anomaly.check_nan = self._before


class detect_anomaly:
    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan
        warnings.warn("anomaly detection is slow, and meant for debugging", stacklevel=2)

    def __enter__(self) -> None:
        self._switch = set_detect_anomaly(True, self._check_nan)

    def __exit__(self, *exception: object) -> None:
        self._switch.__exit__()
