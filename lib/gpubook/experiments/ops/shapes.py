"""The shapes of the benchmarks, most of them from GPT-2, Llama 3 8B and open mixtures of experts."""

# m, n, k, and which operands lie transposed in memory.
PRODUCTS: dict[str, tuple[int, int, int, str]] = {
    **{f"{n}³": (n, n, n, "") for n in (512, 1000, 1024, 2048, 3072, 4096, 8192)},
    "3000 × 5000 × 2000": (3000, 5000, 2000, ""),
    "2176 × 2176 × 8200": (2176, 2176, 8200, ""),
    "GPT-2 QKV, 1 token": (1, 2304, 768, ""),
    "GPT-2 QKV, 8,192 tokens": (8192, 2304, 768, ""),
    "GPT-2 attention output, 4,096 tokens": (4096, 768, 768, ""),
    "GPT-2 MLP up, 1,024 tokens": (1024, 3072, 768, ""),
    "GPT-2 MLP down, 8,192 tokens": (8192, 768, 3072, ""),
    "GPT-2 logits, 256 tokens": (256, 50304, 768, ""),
    "GPT-2 MLP up, input's gradient": (8192, 768, 3072, "w"),
    "GPT-2 MLP down, weight's gradient": (768, 3072, 8192, "xw"),
    "GPT-2 attention output, weight's gradient": (768, 768, 8192, "xw"),
    "Llama QKV, 1 token": (1, 6144, 4096, ""),
    "Llama QKV, 512 tokens": (512, 6144, 4096, ""),
    "Llama attention output, 64 tokens": (64, 4096, 4096, ""),
    "Llama attention output, 8,192 tokens": (8192, 4096, 4096, ""),
    "Llama MLP up, 16 tokens": (16, 14336, 4096, ""),
    "Llama MLP up and gate, 128 tokens": (128, 28672, 4096, ""),
    "Llama MLP up, 2,048 tokens": (2048, 14336, 4096, ""),
    "Llama MLP down, 4 tokens": (4, 4096, 14336, ""),
    "Llama MLP down, 256 tokens": (256, 4096, 14336, ""),
    "Llama logits, 32 tokens": (32, 128256, 4096, ""),
    "Llama MLP up, input's gradient": (2048, 4096, 14336, "w"),
    "Llama MLP down, weight's gradient": (4096, 14336, 2048, "xw"),
}

# Experts, rows of x (tokens times the experts that each one visits), n, k.
EXPERTS = {
    "8 experts, 8,192 rows": (8, 8192, 14336, 4096),
    "16 experts, 1,024 rows": (16, 1024, 6400, 4096),
    "32 experts, 16,384 rows": (32, 16384, 2880, 2880),
    "64 experts, 24,576 rows": (64, 24576, 2816, 2048),
    "128 experts, 32,768 rows": (128, 32768, 1536, 2048),
    "128 experts, 1,024 rows": (128, 1024, 2048, 768),
}

# Batch, heads, heads of k and v, tokens, head dimension, format. Each is timed causal and full.
HEADS = [
    (16, 32, 8, 512, 128, "BF16"),
    (8, 16, 16, 1024, 128, "FP16"),
    (1, 32, 8, 2048, 128, "BF16"),
    (4, 16, 16, 4096, 128, "FP16"),
    (1, 16, 4, 16384, 128, "BF16"),
    (16, 16, 16, 512, 64, "FP16"),
    (32, 12, 12, 1024, 64, "BF16"),
    (2, 32, 8, 3000, 64, "BF16"),
    (1, 16, 16, 16384, 64, "FP16"),
]

ROWS = (32, 128, 512, 1000, 2048, 4096, 16384, 32000, 50257, 131072)
