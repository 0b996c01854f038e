"""Our own environments, whose rules are kernels."""
