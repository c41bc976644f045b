"""From a `@triton.jit` function and a launch's arguments to PTX. Triton itself is imported only on use."""
