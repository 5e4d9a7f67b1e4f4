"""The loops that Numba compiles. `machine_code.Kernel` imports them only when it has to."""
