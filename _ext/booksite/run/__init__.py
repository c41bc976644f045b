"""Writing and running kernels in the page."""
