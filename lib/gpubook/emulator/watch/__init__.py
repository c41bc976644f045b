"""Runs a launch again, to record the steps of one warp, or of the warps that a fault names."""
