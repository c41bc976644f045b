"""The CUDA runtime's calls, a family to a file. Importing one adds its calls to `calls.HANDLERS`."""
