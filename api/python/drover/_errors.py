class DroverError(Exception):
    """Any failure that drover reports. The message gives the place, the cause and the remedy."""


class InputError(DroverError, ValueError):
    """An argument, or a file that one names, cannot be used."""


class UtteranceError(InputError):
    """A recording or its transcript cannot be used, or they do not belong together."""


class GpuError(DroverError):
    """The GPU is missing, busy or failing."""


class RunError(DroverError):
    """A run failed or was cancelled, or its coordinator cannot be reached."""
