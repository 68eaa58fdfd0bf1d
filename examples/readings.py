"""Averages a sensor's readings, with more memory than it needs. See docs/walkthroughs/profile-python.md."""
from typing import Iterator

import numpy


class Reading:
    def __init__(self, second: int, value: float) -> None:
        self.second = second
        self.value = value


def read_sensor(seconds: int) -> Iterator[Reading]:
    for second in range(seconds):
        yield Reading(second, second % 60 / 4)


readings = list(read_sensor(360_000))
values = numpy.fromiter((reading.value for reading in readings), float, 360_000)
hourly_means = values.reshape(-1, 3600).mean(axis=1)
print(f"The highest hourly mean is {hourly_means.max():.2f}")
