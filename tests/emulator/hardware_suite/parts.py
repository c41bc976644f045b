"""Launches of which only the outputs are recorded, each part in a folder of its own."""

from hardware_suite import hopper, textures

PARTS = {"textures": textures.CASES, "hopper": hopper.CASES}
