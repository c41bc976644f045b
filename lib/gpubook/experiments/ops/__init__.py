"""The ops beside their peers, on the shapes that models have."""
