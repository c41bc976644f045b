"""Whole CUDA programs: `gpubook run`. docs/programs.md says what it covers, and how it works."""
