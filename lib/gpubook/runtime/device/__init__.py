"""The emulated device between launches: its memory, its streams and its kernels."""
