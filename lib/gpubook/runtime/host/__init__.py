"""The program's own process: the stand-in that is linked into it, the line to it, and its source lines."""
