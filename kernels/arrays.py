"""The array types of kernels and models. Importing them does not load Numba."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
