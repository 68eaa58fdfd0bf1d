import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402 (reads the setting)


def spike():
    return int(jax.numpy.ones(256 << 20, dtype="uint8").max())


kept = jax.numpy.ones((1024, 1024))
print(spike(), float(jax.jit(lambda matrix: matrix @ matrix)(kept)[0, 0]), jax.default_backend())
