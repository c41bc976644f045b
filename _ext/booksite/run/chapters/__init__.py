"""Gives "Edit and run" to each kernel that a chapter shows and runs on the emulator."""
