"""From source files to an executable, for a GPU or for the emulator."""
