"""Writes a Llama with random fp16 weights and no tokenizer, as GGUF."""

import argparse
import struct

import numpy

ALIGNMENT = 32
HEAD = 64


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value)) + value.encode()


def field(key: str, value: int | float | str) -> bytes:
    if isinstance(value, str):
        return text(key) + struct.pack("<I", 8) + text(value)
    if isinstance(value, float):
        return text(key) + struct.pack("<If", 6, value)
    return text(key) + struct.pack("<II", 4, value)


def weights(shape: tuple[int, ...], random: numpy.random.Generator) -> bytes:
    """A vector scales a norm, and is fp32. A matrix keeps the variance of its input."""
    if len(shape) == 1:
        return numpy.ones(shape, "f4").tobytes()
    return ((random.random(shape, "f4") - 0.5) * (12 / shape[1]) ** 0.5).astype("f2").tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--billion", action="store_true", help="1.1 billion parameters, instead of a tiny model")
    options = parser.parse_args()
    vocabulary, width, hidden, layers, shared_heads = (32000, 2048, 5632, 22, 4) if options.billion else (512, 256, 512, 2, 2)

    settings = {
        "vocab_size": vocabulary, "context_length": 2048, "embedding_length": width, "feed_forward_length": hidden, "block_count": layers,
        "attention.head_count": width // HEAD, "attention.head_count_kv": shared_heads, "rope.dimension_count": HEAD,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    fields = [field("general.architecture", "llama"), field("tokenizer.ggml.model", "none")]
    fields += [field("llama." + key, value) for key, value in settings.items()]
    layer = {
        "attn_norm": (width,), "attn_q": (width, width), "attn_k": (shared_heads * HEAD, width), "attn_v": (shared_heads * HEAD, width),
        "attn_output": (width, width), "ffn_norm": (width,), "ffn_gate": (hidden, width), "ffn_up": (hidden, width), "ffn_down": (width, hidden),
    }
    shapes = {"token_embd": (vocabulary, width), "output_norm": (width,), "output": (vocabulary, width)}
    shapes |= {f"blk.{number}.{name}": shape for number in range(layers) for name, shape in layer.items()}

    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(fields)) + b"".join(fields)
    offset = 0
    for name, shape in shapes.items():
        is_half = len(shape) == 2
        header += text(name + ".weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *reversed(shape), is_half, offset)
        offset += int(numpy.prod(shape)) * (2 if is_half else 4)
    random = numpy.random.default_rng(0)
    with open(options.path, "wb") as file:
        file.write(header + bytes(-len(header) % ALIGNMENT))
        for shape in shapes.values():
            file.write(weights(shape, random))


if __name__ == "__main__":
    main()
