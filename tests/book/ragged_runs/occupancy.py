from gpubook.experiments import occupancy

RUNS = {"occupancy/register_counts.cu": lambda: [occupancy.checked_capped(n, 37) for n in occupancy.capped]}
